import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { applyJsonPatch } from "../../src/api/patch/json-patch.ts";
import { jobs, mutatingWebhookConfigurations, secrets } from "../../src/api/resources.ts";
import { STOCK_JOB_KINDS } from "../../src/model/job-kinds/table.ts";
import { manifestsFor } from "../../src/operator/install/manifests.ts";
import { valuesWith } from "../../src/operator/install/values.ts";
import { CertificateKeeper } from "../../src/operator/webhook/certificates.ts";
import { Reviewer } from "../../src/operator/webhook/reviews.ts";
import { createAuthority, issueCertificate } from "../../src/server/access/certificates.ts";
import { labelled, rayJobs, threePods } from "../dispatch/custom-kinds.ts";
import { job, jobItem, podSpec, wrapper } from "../dispatch/manifests.ts";
import { testCluster } from "../support/cluster.ts";

const mutate = ({ group, plural }, object) =>
  new Reviewer(undefined, STOCK_JOB_KINDS).mutate({
    resource: { group, resource: plural },
    userInfo: { username: "ann" },
    object,
  });
const asJson = (value) => JSON.parse(JSON.stringify(value));
const unscheduled = { spec: podSpec(8, { schedulerName: undefined }) };

test.each(threePods(unscheduled, false).map((row, i) => ({ ...row, wanted: threePods()[i].spec })))(
  "a new $resource.kind is suspended and given to Berth",
  ({ resource, spec, wanted }) => {
    const object = asJson(labelled("a", { ...spec, runPolicy: undefined }));
    expect(applyJsonPatch(object, mutate(resource, object).patch)).toEqual({
      metadata: { ...object.metadata, annotations: { "berth.dev/submitter": "ann" } },
      spec: wanted,
    });
  },
);

test("another scheduler is kept with a warning, a child is only stamped, and what cannot be suspended is refused", () => {
  const foreign = job("a", 1, 1, { suspend: false, podSpec: { schedulerName: "other" } });
  const { patch, warnings } = mutate(jobs, foreign);
  expect(applyJsonPatch(asJson(foreign), patch).spec).toEqual({ ...foreign.spec, suspend: true });
  expect(warnings).toEqual([expect.stringContaining('"other"')]);
  for (const [apiVersion, kind] of [
    ["jobset.x-k8s.io/v1alpha2", "JobSet"],
    ["workload.codeflare.dev/v1beta1", "AppWrapper"],
  ]) {
    const ownerReferences = [{ apiVersion, kind, controller: true }];
    expect(mutate(jobs, { ...foreign, metadata: { ...foreign.metadata, ownerReferences } }).patch).toEqual([
      { op: "add", path: "/metadata/annotations", value: { "berth.dev/submitter": "ann" } },
    ]);
  }
  expect(mutate(rayJobs, labelled("a", {})).refusal.message).toContain("shutdownAfterJobFinishes");
});

test("a wrapper is refused for the first item that its author may not create", async () => {
  const c = await testCluster({ controllers: "" });
  const validate = (userInfo) =>
    new Reviewer(c.cluster, []).validate({
      namespace: "default",
      userInfo,
      object: wrapper("w", [{}, jobItem("a", 1, 1)]),
    });
  expect(await validate({ username: "ann", groups: ["system:masters"] })).toEqual({});
  expect((await validate({ username: "bob" })).refusal.message).toBe(
    'spec.resources.GenericItems[1]: User "bob" cannot create jobs.batch in the namespace "default"',
  );
});

test("replicas share a certificate, and replace it only with one that has been trusted for a while", async () => {
  const c = await testCluster({ controllers: "" });
  const configuration = manifestsFor("default", valuesWith([])).find(
    ({ kind }) => kind === "MutatingWebhookConfiguration",
  );
  await c.cluster.create(mutatingWebhookConfigurations, configuration);
  const issue = async (hosts, validMs) => {
    const authority = await createAuthority("test");
    return {
      ...(await issueCertificate(authority, { commonName: "test", hosts }, validMs)),
      authority: authority.cert,
    };
  };
  const served = [];
  const keepers = [0, 1].map(
    (i) => new CertificateKeeper(c.runtime, "default", issue, ({ cert }) => (served[i] = cert)),
  );
  const bundle = async () =>
    atob(
      (await c.cluster.get(mutatingWebhookConfigurations, configuration.metadata)).webhooks[1].clientConfig.caBundle,
    );
  const trusts = (pem, cert) =>
    pem.split(/(?=-----BEGIN)/).some((ca) => new X509Certificate(cert).verify(new X509Certificate(ca).publicKey));
  await c.advance(1000);
  const [first] = served;
  expect([keepers.map(({ isReady }) => isReady), served]).toEqual([
    [true, true],
    [first, first],
  ]);
  expect(new X509Certificate(first).subjectAltName).toBe("DNS:berth-webhook.default.svc");

  await c.advance(60 * 86_400_000 + 60_000);
  const announced = await bundle();
  expect(served).toEqual([first, first]);
  await c.advance(600_000);
  const [second] = served;
  expect(second).not.toBe(first);
  expect([served[1], trusts(announced, first), trusts(announced, second)]).toEqual([second, true, true]);

  await c.cluster.delete(secrets, { namespace: "default", name: "berth-webhook" });
  await c.cluster.delete(mutatingWebhookConfigurations, configuration.metadata);
  await c.cluster.create(mutatingWebhookConfigurations, configuration);
  await c.advance(1000);
  expect([served[0] === second, served[1], trusts(await bundle(), served[0])]).toEqual([false, served[0], true]);
});
