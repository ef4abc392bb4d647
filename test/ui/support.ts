import { readFileSync } from "node:fs";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { readQueue } from "../../src/cli/workloads.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { rowAt } from "../../src/model/queue-rows.ts";
import { installFleet } from "../../src/node/simulated/fleet.ts";
import { testCluster } from "../support/cluster.ts";

export const example = (name) => parseYamlDocuments(readFileSync(`examples/${name}`, "utf8"));

export function podSpec({ gpus = 1, cpu, ...rest } = {}) {
  const limits = { ...(gpus && { "nvidia.com/gpu": `${gpus}` }), ...(cpu && { cpu }) };
  return { restartPolicy: "Never", containers: [{ name: "main", image: "x", resources: { limits } }], ...rest };
}

export function job(name, { pods = 1, queue = "default", runFor = "1h", namespace = "default", ...spec } = {}) {
  return {
    metadata: { namespace, name, labels: { "berth.dev/queue": queue }, annotations: { "berth.dev/estimate": runFor } },
    spec: {
      suspend: true,
      parallelism: pods,
      completions: pods,
      template: { metadata: { annotations: { "berth.dev/run-for": runFor } }, spec: podSpec(spec) },
    },
  };
}

export async function fleetCluster(fleet, options) {
  const c = await testCluster(options);
  await installFleet(c.runtime, fleetFromShortForm(fleet));
  const scope = { cluster: c.cluster, namespace: undefined, isEmbedded: true };
  const add = async (resource, ...objects) => {
    for (const object of objects) {
      await c.cluster.create(resource, {
        ...object,
        metadata: { ...(resource.namespaced && { namespace: "default" }), ...object.metadata },
      });
      await c.advance(3000);
    }
  };
  const item = async (name) => (await readQueue(scope)).items.find((each) => each.row.name === name);
  const row = (name) => item(name).then((found) => found && rowAt(found, c.clock.nowMs()));
  return { ...c, scope, add, item, row };
}
