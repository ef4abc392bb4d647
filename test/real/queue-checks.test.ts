/** Kubernetes refuses the Queues that `berth up` does, and goes on serving those that it has stored. */
import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { berthBin } from "../../harness/berth.ts";
import { startRealCluster } from "../../harness/real-cluster.ts";
import { queueCrd } from "../../src/api/berth/queue-crd.ts";
import { queues } from "../../src/api/berth/queue.ts";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import * as api from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { soon } from "./mcad/servers.ts";

const UNSOUND = { guarantee: { cpu: 2 }, limit: { cpu: "1500m" } };
const REFUSED = [
  [UNSOUND, /spec.guarantee.cpu: must not be more than the limit, 1500m/],
  [{ guarantee: { cpu: 1, memory: "1Gi" }, limit: { cpu: 1, memory: "1G" } }, /spec.guarantee.memory: .*limit, 1G/],
  [{ limit: { cpu: -1 } }, /spec.limit.cpu: .*not negative/],
  [{ maxRunTime: "2d" }, /spec.maxRunTime: [^^]*must be a duration[^^]*$/],
  [{ budget: { gpuHours: 1, period: "week" } }, /spec.budget.period: [^^]*a week is 168h$/],
];
const ACCEPTED = [
  undefined,
  { guarantee: { cpu: 1, memory: "1Gi" }, limit: { cpu: "1000m" }, maxRunTime: "1h30m" },
  { guarantee: { cpu: 1 }, limit: { cpu: "1e999999999" } },
];

test.each(["1.34.3", "1.30.3"])("Kubernetes %s checks Queues in plain words", { timeout: 90_000 }, async (version) => {
  const real = await startRealCluster({ version });
  const cluster = connect(await loadKubeconfig(real.kubeconfigPath));
  onTestFinished(() => (cluster.close(), real.stop()));
  const stored = { name: "stored" };
  const { metadata } = await cluster.create(api.customResourceDefinitions, queueCrd);
  await soon(() => cluster.create(queues, { metadata: stored, spec: UNSOUND }));

  const manifests = parseYamlDocuments(execFileSync(process.execPath, [berthBin, "install", "--crds"]).toString());
  const { spec } = manifests.find((each) => each.metadata.name === metadata.name);
  await cluster.patch(api.customResourceDefinitions, metadata, { type: "merge", body: { spec } });
  for (const resource of [api.validatingAdmissionPolicies, api.validatingAdmissionPolicyBindings])
    for (const manifest of manifests.filter(({ kind }) => kind === resource.kind))
      await cluster.create(resource, manifest);

  const create = (terms) => cluster.create(queues, { metadata: { generateName: "team-" }, spec: terms });
  for (const [terms, message] of REFUSED) await soon(() => expect(create(terms)).rejects.toThrow(message));
  for (const terms of ACCEPTED) await create(terms);
  const patch = (body, options) => cluster.patch(queues, stored, { type: "merge", body }, options);
  await patch({ metadata: { labels: { team: "a" } } });
  expect((await patch({ status: { waiting: 1 } }, { subresource: "status" })).status.waiting).toBe(1);
  await expect(patch({ spec: { weight: 2 } })).rejects.toThrow(/more than the limit/);
});
