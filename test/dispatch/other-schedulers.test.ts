import { expect, test } from "vitest";
import { jobs, nodes, pods } from "../../src/api/resources.ts";
import { job, pod } from "./manifests.ts";
import { stage } from "./stage.ts";

const theirs = (nodeName) => pod("theirs", 8, { spec: { schedulerName: "other", nodeName } });

test("a slot that another scheduler takes before its pod exists is replaced", async () => {
  const s = await stage(3);
  const release = s.lag(pods);
  await s.create(jobs, job("gang", 2, 8));
  const [taken] = /n\d/.exec((await s.get(jobs, "gang")).metadata.annotations["berth.dev/admission"]);
  await s.create(pods, theirs(taken));
  await release();
  expect(await s.nodesOf("gang")).toEqual(["n0", "n1", "n2"].filter((name) => name !== taken));
});

test("when both bind to one node and the kubelet refuses Berth's pod, its replacement goes elsewhere", async () => {
  const s = await stage(3, { controllers: "job,serviceaccount" });
  for (const name of ["n0", "n1", "n2"]) await s.patch(nodes, name, { spec: { taints: null } });
  await s.create(jobs, job("gang", 2, 8));
  const [loser] = await s.names(pods);
  const { nodeName } = (await s.get(pods, loser)).spec;
  await s.create(pods, theirs(nodeName));
  await s.patch(pods, loser, { status: { phase: "Failed", reason: "OutOfnvidia.com/gpu" } }, { subresource: "status" });
  s.overfull.clear();
  await s.advance(60_000);
  expect(await s.nodesOf("gang")).toEqual(["n0", "n1", "n2"].filter((name) => name !== nodeName));
});
