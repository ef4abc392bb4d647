import { expect, test } from "vitest";
import { pack } from "../../src/simulate/pack.ts";
import { engineWith, pod } from "../engine/fixtures.ts";
import { fleetOf } from "./support.ts";

const podsOf = (...rows) =>
  rows.flatMap(([count, gpus, cpus, models]) =>
    Array.from({ length: count }, () => ({ gpus, cpus, memoryBytes: 0, pods: 1, models })),
  );

test("a pod is refused only when no node has room for it, and no node is overdrawn", async () => {
  const pods = podsOf([9, 0.5, 2], [9, 1, 20], [2, 2, 6], [3, 0, 9], [4, 1, 3, ["Tesla-T4"]]);
  const fleet = fleetOf("30xt4-2,20xa100-4");
  const { placements, allocatedPercent } = await pack(pods, { fleet, seed: 1, demandPercent: 130 });
  const sizeOf = (name) => (name.startsWith("t4") ? { gpus: 2, cpus: 24 } : { gpus: 4, cpus: 64 });
  const free = new Map(fleet.nodes.map(({ name }) => [name, sizeOf(name)]));
  for (const {
    pod: { gpus, cpus, models },
    node,
  } of placements) {
    const fitting = [...free].filter(
      ([name, left]) => left.gpus >= gpus && left.cpus >= cpus && (!models || name.startsWith("t4")),
    );
    if (node === undefined) expect(fitting).toEqual([]);
    else {
      expect(fitting.map(([name]) => name)).toContain(node);
      free.set(node, { gpus: free.get(node).gpus - gpus, cpus: free.get(node).cpus - cpus });
    }
  }
  const idle = [...free.values()].reduce((sum, { gpus }) => sum + gpus, 0);
  expect(allocatedPercent).toBeCloseTo(100 - idle / 1.4, 1);
  expect(placements.some(({ node }) => node === undefined)).toBe(true);
});

test("shares are paired with those that complete them, which the tightest fit would not do", async () => {
  const pods = podsOf([1, 0.6, 0], [1, 0.4, 0], [1, 0.35, 0], [1, 0.65, 0]);
  const { curve } = await pack(pods, { fleet: fleetOf("100xa100-8"), seed: 1, demandPercent: 100 });
  expect(curve.at(-1).allocatedPercent).toBeGreaterThan(97.5);
});

test.each([
  { seen: { gpu: 1, cpu: 1 }, node: "n0" },
  { seen: { gpu: 1, cpu: 8 }, node: "n1" },
])("after pods of $seen.cpu CPUs for each GPU, a hungry pod goes to $node", ({ seen, node }) => {
  const engine = engineWith({ gpu: 8, used: { gpu: 3, cpu: 30 } }, { gpu: 8, used: { gpu: 1, cpu: 3 } });
  for (let i = 0; i < 64; i++) {
    engine.setPod("seen", pod(seen));
    engine.decide();
    engine.removePod("seen");
  }
  engine.setPod("hungry", pod({ gpu: 1, cpu: 22 }));
  engine.decide();
  expect(engine.nodeOf("hungry")).toBe(node);
});

test.each([1, 8, 12])("like pods of %i CPUs fill one node after another, once learnt too", (cpu) => {
  const engine = engineWith(...Array.from({ length: 60 }, () => ({ gpu: 8 })));
  const ids = Array.from({ length: 200 }, (_, i) => `p${i}`);
  for (const id of ids) {
    engine.setPod(id, pod({ gpu: 1, cpu }));
    engine.decide();
  }
  expect(new Set(ids.map((id) => engine.nodeOf(id))).size).toBe(200 / Math.min(8, Math.floor(64 / cpu)));
});
