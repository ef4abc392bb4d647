import { expect, test } from "vitest";
import { RENDEZVOUS_LABEL, REQUEUES_ANNOTATION } from "../../src/api/berth/names.ts";
import { jobs, nodes, pods } from "../../src/api/resources.ts";
import { job } from "./manifests.ts";
import { stage } from "./stage.ts";

const LOSSES = {
  "is deleted": (s, name) => s.delete(nodes, name),
  async "goes silent"(s, name) {
    await s.patch(nodes, name, { metadata: { annotations: null } });
    await s.patch(
      nodes,
      name,
      { status: { conditions: [{ type: "Ready", status: "Unknown" }] } },
      { subresource: "status" },
    );
  },
};

test.each(Object.keys(LOSSES))("a gang whose members have met starts again whole when a node %s", async (loss) => {
  const s = await stage(3);
  const gang = job("a", 2, 8, { runFor: "10m", backoffLimit: 0, completionMode: "Indexed" });
  gang.spec.template.metadata.labels = { [RENDEZVOUS_LABEL]: "true" };
  await s.create(jobs, gang);
  const [before, [lost]] = [await s.names(pods), await s.nodesOf("a")];
  await LOSSES[loss](s, lost);
  await s.advance(700_000);
  const { metadata, status } = await s.get(jobs, "a");
  expect([metadata.annotations[REQUEUES_ANNOTATION], status.succeeded, status.failed]).toEqual(["1", 2, undefined]);
  const { items } = await s.cluster.list(pods, { fieldSelector: "status.phase=Succeeded" });
  expect(items.filter((pod) => before.includes(pod.metadata.name))).toEqual([]);
});
