import { expect, onTestFinished, test } from "vitest";
import { claimNamesOf } from "../../../src/api/pod-claims.ts";
import * as r from "../../../src/api/resources.ts";
import { berth } from "../../cli/support.ts";
import { claiming, deviceClass, gpus, namespace, slice, template } from "../../devices/objects.ts";
import { pod } from "../../dispatch/manifests.ts";
import { soon } from "../mcad/servers.ts";
import { addNode } from "../operator/load.ts";
import { HOME, installedSite, PATIENT, printed } from "../operator/site.ts";

test("kube-scheduler still knows of its device after Berth has given way", async () => {
  const manifests = printed(["install", "--set", "webhook.enabled=false", "--set", "replicas=0"]);
  const site = await installedSite(manifests, ["controller-manager", "scheduler"]);
  onTestFinished(() => site.stop());
  const { api } = site;
  await addNode(api, "n0", 0);
  await api.create(r.deviceClasses, deviceClass());
  await api.create(r.resourceClaimTemplates, template("one"));
  await api.create(r.resourceSlices, slice("n0", gpus(1)));
  const get = (name) => api.get(r.pods, { namespace, name });
  const remove = (name) => api.delete(r.pods, { namespace, name }, { gracePeriodSeconds: 0 });
  const submit = (name, schedulerName) =>
    soon(() => api.create(r.pods, pod(name, 0, { spec: { ...claiming("one"), schedulerName } })));
  const claimOf = (name) =>
    soon(async () => api.get(r.resourceClaims, { namespace, name: claimNamesOf(await get(name))[0] ?? "none" }));
  const verdictOn = (name) =>
    soon(async () => (await get(name)).status.conditions.find(({ type }) => type === "PodScheduled").status);
  const placeholders = async () =>
    (await api.list(r.resourceClaims, { labelSelector: "berth.dev/placeholder" })).items.flatMap(
      ({ metadata, status }) => (status.allocation ? metadata.namespace : []),
    );
  await submit("theirs", "default-scheduler");
  await expect.poll(() => verdictOn("theirs"), PATIENT).toBe("True");
  await submit("parked", "default-scheduler");
  expect(await verdictOn("parked")).toBe("False");

  // What an operator leaves behind that stops just after it has lost a race.
  await submit("ours", "berth");
  const [won, lost] = [await claimOf("theirs"), await claimOf("ours")];
  const { finalizers } = won.metadata;
  const guarded = await api.update(r.resourceClaims, { ...lost, metadata: { ...lost.metadata, finalizers } });
  const reservedFor = [{ resource: "pods", name: "ours", uid: (await get("ours")).metadata.uid }];
  const status = { allocation: won.status.allocation, reservedFor };
  await api.update(r.resourceClaims, { ...guarded, status }, { subresource: "status" });
  site.operate();
  await expect.poll(async () => (await claimOf("ours")).metadata.uid, PATIENT).not.toBe(lost.metadata.uid);
  await submit("next", "default-scheduler");
  expect([await verdictOn("next"), await verdictOn("parked")]).toEqual(["False", "False"]);
  expect(await placeholders()).toEqual([namespace]);

  await Promise.all(["next", "parked"].map(remove));
  await expect.poll(placeholders, PATIENT).toEqual([HOME]);
  await submit("last", "default-scheduler");
  expect(await verdictOn("last")).toBe("False");

  await Promise.all(["last", "theirs"].map(remove));
  await expect.poll(async () => (await get("ours")).spec.nodeName, PATIENT).toBe("n0");
  expect(site.denials()).toEqual([]);
  expect(await berth(["uninstall", "--kubeconfig", site.kubeconfigPath])).toMatchObject({ code: 0 });
  await expect.poll(placeholders, PATIENT).toEqual([]);
});
