import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startBerth } from "../../../harness/berth.ts";
import { freePorts } from "../../../harness/real-cluster.ts";
import { appWrappers } from "../../../src/api/berth/index.ts";
import { jobs, pods, serviceAccounts } from "../../../src/api/resources.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { connect } from "../../../src/client/remote.ts";
import { jobItem, namespace, wrapper } from "../../dispatch/manifests.ts";
import { addNode } from "./load.ts";
import { installedSite, PATIENT, printed } from "./site.ts";

test("a dispatcher and two agents, Kubernetes and `berth up`, place, mirror and delete across restarts of each", async () => {
  const manifests = printed(["install", "--set", "webhook.enabled=false", "--set", "replicas=0"]);
  const [hub, east] = await Promise.all([installedSite(manifests, []), installedSite(manifests)]);
  onTestFinished(() => Promise.all([hub.stop(), east.stop()]));
  for (const name of ["a", "b", "c"]) await addNode(east.api, name, 4);
  await vi.waitFor(() => east.api.get(serviceAccounts, { namespace, name: "default" }), PATIENT);
  let eastOperator = east.operate(["--leader-elect=false"]);

  const [port] = await freePorts(1);
  const westConfig = join(hub.dir, "west");
  const flags = ["--no-host-node", "--simulate", "2xa100-8", "--port", String(port)];
  const startWest = () => startBerth({ flags, dataDir: join(hub.dir, "west-data") });
  let west = await startWest();
  const westApi = connect(await loadKubeconfig(west.kubeconfigPath));
  onTestFinished(() => (westApi.close(), west.stop()));

  const onWest = (args, input) => east.kubectl([...args, "--kubeconfig", west.kubeconfigPath], input);
  onWest(["apply", "-f", "-"], printed(["install", "--crds"]));
  printed(["user", "add", "dispatcher", "--kubeconfig", west.kubeconfigPath, "--output", westConfig]);
  east.kubectl(["create", "serviceaccount", "dispatcher"]);
  for (const [kubectl, subject] of [
    [onWest, "--user=dispatcher"],
    [east.kubectl, "--serviceaccount=default:dispatcher"],
  ]) {
    kubectl(["create", "clusterrolebinding", "dispatcher", "--clusterrole=berth:dispatcher", subject]);
    kubectl(["create", "rolebinding", "dispatcher", "-n", namespace, "--clusterrole=edit", subject]);
  }
  const eastConfig = east.kubeconfigOf("dispatcher");

  const dispatch = () =>
    hub.operate(["--leader-elect=false", "--dispatcher", `--agentconfigs=${eastConfig}:east,${westConfig}:west`]);
  let dispatcher = dispatch();
  const submit = (name, count, gpus) =>
    hub.api.create(appWrappers, wrapper(name, [jobItem(name, count, gpus, { runFor: "1h" })]));
  const remove = (name) => hub.api.delete(appWrappers, { namespace, name });
  const shows = (name, status) =>
    expect
      .poll(async () => (await hub.api.get(appWrappers, { namespace, name })).status, PATIENT)
      .toMatchObject(status);
  const jobsOn = async (api) => (await api.list(jobs)).items.map(({ metadata }) => `${metadata.name} ${metadata.uid}`);

  // East has 12 GPUs free, but no node with 8.
  await submit("large", 2, 8);
  await shows("large", { state: "Running", targetClusterName: "west", running: 2 });
  await submit("small", 3, 4);
  await submit("next", 1, 8);
  await shows("small", { state: "Running", targetClusterName: "east", pending: 3 });
  await shows("next", { state: "Pending", message: expect.stringMatching(/east: Insufficient.*west: Insufficient/) });
  const ran = [await jobsOn(east.api), await jobsOn(westApi)];

  await Promise.all([west.stop(), dispatcher.stop(), eastOperator.stop()]);
  dispatcher = dispatch();
  await shows("large", { targetClusterName: "west", message: expect.stringContaining("does not answer") });
  [west] = await Promise.all([startWest(), east.restartApiServer()]);
  eastOperator = east.operate(["--leader-elect=false"]);
  await expect
    .poll(async () => (await hub.api.get(appWrappers, { namespace, name: "large" })).status.message, PATIENT)
    .toBeUndefined();
  expect([await jobsOn(east.api), await jobsOn(westApi)]).toEqual(ran);

  for (const { metadata } of (await east.api.list(pods, { namespace })).items)
    await east.api.patch(
      pods,
      metadata,
      { type: "merge", body: { status: { phase: "Succeeded" } } },
      { subresource: "status" },
    );
  await shows("small", { state: "Completed", Succeeded: 3 });

  await dispatcher.stop();
  await remove("large");
  dispatch();
  await shows("next", { state: "Running", targetClusterName: "west" });
  await Promise.all([remove("small"), remove("next")]);
  await expect
    .poll(async () => [...(await jobsOn(westApi)), ...(await east.api.list(appWrappers)).items], PATIENT)
    .toEqual([]);
  expect([hub.denials(), await jobsOn(hub.api)]).toEqual([[], []]);
});
