import { afterAll, beforeAll, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/app-wrapper.ts";
import { jobs, pods, resourceClaims, resourceClaimTemplates } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { gangPod, job, jobItem, namespace, pod, wrapper } from "../dispatch/manifests.ts";
import { eventually } from "../node/support.ts";
import { startBerth } from "../support/real-cluster.ts";
import { berth } from "./support.ts";

let server, cluster;
const run = (...args) => berth(args, { env: { XDG_STATE_HOME: server.env.XDG_STATE_HOME } });
const json = async (...args) => JSON.parse((await run(...args, "-o", "json")).stdout);
const TOO_MANY = 64;

beforeAll(async () => {
  server = await startBerth({ flags: ["--in-memory", "--no-host-node", "--simulate", "1xa100-8"] });
  cluster = connect(await loadKubeconfig(server.kubeconfigPath));
});
afterAll(async () => {
  cluster.close();
  expect(await server.stop("SIGTERM")).toBe(0);
});

test("a Job that is read by its name is as the whole queue shows it", async () => {
  const spec = { devices: { requests: [{ name: "gpu", exactly: { deviceClassName: "gpu.example.com", count: 3 } }] } };
  await cluster.create(resourceClaims, { metadata: { namespace, name: "three" }, spec });
  await cluster.create(resourceClaimTemplates, { metadata: { namespace, name: "three-each" }, spec: { spec } });
  const claiming = (source) => ({ podSpec: { resourceClaims: [{ name: "gpu", ...source }] } });
  const own = job("own-selector", 2, 1, { runFor: "1h", manualSelector: true, selector: { matchLabels: { a: "b" } } });
  own.spec.template.metadata.labels = { a: "b" };
  await cluster.create(jobs, own);
  await cluster.create(jobs, job("plain", 3, 1, { runFor: "1h" }));
  await cluster.create(jobs, job("shared", 2, 0, claiming({ resourceClaimName: "three" })));
  await cluster.create(jobs, job("templated", 2, 0, claiming({ resourceClaimTemplateName: "three-each" })));
  const expected = {
    "own-selector": ["Running", 2, 2],
    plain: ["Running", 3, 3],
    shared: ["Waiting", 3, 0],
    templated: ["Waiting", 6, 0],
  };
  await eventually(async () => {
    const rows = await json("queue");
    const seen = rows.map(({ name, state, gpus, podNames }) => [name, [state, gpus, podNames.length]]);
    expect(Object.fromEntries(seen)).toEqual(expected);
    for (const { ageMs: _, ...row } of rows) expect(await json("why", `job/${row.name}`)).toMatchObject(row);
  });
});

test("a name that a Job shares must be given with its kind", async () => {
  await cluster.create(jobs, job("twin", 1, TOO_MANY));
  await cluster.create(appWrappers, wrapper("twin", [jobItem("inner", 1, TOO_MANY)]));
  await cluster.create(pods, pod("twin", TOO_MANY));
  const { code, stderr } = await run("hold", "twin");
  expect([code, stderr.match(/\w+\/twin/g).toSorted()]).toEqual([2, ["appwrapper/twin", "job/twin", "pod/twin"]]);
  expect((await run("hold", "job/twin")).stdout).toBe("job/twin held\n");
});

test("no command guesses between a Job and a gang", async () => {
  await cluster.create(jobs, job("train", 1, TOO_MANY));
  await cluster.create(pods, gangPod("train", 0, 2, TOO_MANY));
  for (const command of ["cancel", "hold", "release", "why", "logs"])
    expect(await run(command, "train")).toMatchObject({ code: 2, stderr: expect.stringContaining("gang/train") });
  expect((await run("cancel", "job/train")).stdout).toBe("job/train cancelled\n");
  expect(await json("why", "train")).toMatchObject({ kind: "Gang" });
});
