import { expect, test } from "vitest";
import { queues } from "../../src/api/berth/queue.ts";
import { testCluster } from "../support/cluster.ts";

test.each([
  [{ maxRunTime: "2d" }, /spec.maxRunTime: Invalid value: "2d": must be a duration/],
  [{ budget: { gpuHours: 1, period: 7 } }, /spec.budget.period: .*a week is 168h/],
  [{ limit: { memory: "4GB" } }, /spec.limit.memory: .*must be an amount/],
  [{ limit: { cpu: -1 } }, /not negative/],
  [{ guarantee: { cpu: 2 }, limit: { cpu: "1500m" } }, /spec.guarantee.cpu: .*more than the limit, 1500m/],
  [{ guarantee: "all", limit: [1], budget: 3 }, /must be of type object/],
  [{ maxRunTime: { toString: 1 }, limit: { cpu: { toString: 1 } } }, /is invalid/],
])("a Queue with %j is refused in plain words", async (spec, message) => {
  const { cluster } = await testCluster();
  await expect(cluster.create(queues, { metadata: { name: "team" }, spec })).rejects.toThrow(message);
});

test("a guarantee may equal its limit, or have none", async () => {
  const { cluster } = await testCluster();
  const spec = { guarantee: { cpu: 1, memory: "1Gi" }, limit: { cpu: "1000m" }, maxRunTime: "1h30m" };
  expect(await cluster.create(queues, { metadata: { name: "team" }, spec })).toMatchObject({ spec });
});
