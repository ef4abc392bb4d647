import { Engine } from "../../src/engine/engine.ts";
import { nodeModelOf } from "../../src/model/node.ts";
import { shapeOf } from "../../src/model/shape.ts";

export const GPU = "nvidia.com/gpu";

const quantities = ({ gpu, ...rest }) =>
  Object.fromEntries(Object.entries({ ...rest, [GPU]: gpu ?? 0 }).map(([name, amount]) => [name, String(amount)]));

export function node(name, { labels, spec, conditions, ...size } = {}) {
  const allocatable = quantities({ cpu: 64, memory: "512Gi", pods: 110, ...size });
  return nodeModelOf({ metadata: { name, labels }, spec, status: { allocatable, conditions } });
}

export const shape = (requests, spec = {}) =>
  shapeOf({ containers: [{ name: "main", resources: { requests: quantities(requests) } }], ...spec });

export const standing = (priority = 0, arrivalMs = 0) => ({ queue: "default", priority, arrivalMs });

export const pod = (requests, { spec, priority, arrivalMs, ...rest } = {}) => ({
  ...standing(priority, arrivalMs),
  shape: shape(requests, spec),
  ...rest,
});

/** Each set is `[count, requests, spec?]`. */
export const workload = (sets, { priority, arrivalMs, ...rest } = {}) => ({
  ...standing(priority, arrivalMs),
  podSets: sets.map(([count, requests, spec]) => ({ count, shape: shape(requests, spec) })),
  ...rest,
});

/** Nodes are named n0, n1…; `used` is taken by a bound pod. */
export function engineWith(...sizes) {
  const engine = new Engine();
  for (const [i, { used, ...size }] of sizes.entries()) {
    engine.setNode(node(`n${i}`, size));
    if (used) engine.setPod(`used-n${i}`, pod(used, { node: `n${i}` }));
  }
  return engine;
}

/** The node of every slot, sorted. */
export const slotsOf = (engine, id) =>
  engine
    .holdingsOf(id)
    .flatMap(({ nodes }) => [...nodes].flatMap(([name, count]) => Array(count).fill(name)))
    .sort((a, b) => a.localeCompare(b));
