import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMaps, jobs, pods } from "../../src/api/resources.ts";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { openDataFolder } from "../../src/store/data-folder.ts";
import { Store } from "../../src/store/store.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { fixtureFile, format1Folder } from "./support.ts";

const LAST_VERSION = 194;
const STOPPED_MS = Date.parse("2030-01-01T00:16:24Z");
const MINUTE_MS = 60_000;
const lines = fixtureFile("objects.tsv").toString().trimEnd().split("\n");
const stored = (table) =>
  lines.filter((line) => line.startsWith(`${table}\t`)).map((line) => JSON.parse(line.split("\t")[1]));

async function resume() {
  const dataDir = await format1Folder();
  const credentialsText = readFileSync(join(dataDir, "credentials.json"), "utf8");
  const c = await testCluster({ dataDir, clock: new VirtualClock(STOPPED_MS) });
  return { c, dataDir, credentialsText };
}

test("every object is read byte for byte", async () => {
  const store = new Store(await openDataFolder(await format1Folder()));
  const tables = new Set(lines.map((line) => line.split("\t")[0]));
  const read = [...tables].flatMap((name) =>
    store
      .table(name)
      .list("")
      .map(({ json }) => `${name}\t${json}`),
  );
  await store.close();
  expect([lines.length, store.version]).toEqual([111, LAST_VERSION]);
  expect(read.toSorted()).toEqual(lines.toSorted());
});

test("its credentials, custom kinds and versions carry on", async () => {
  const { c, dataDir, credentialsText } = await resume();
  const holder = { url: c.url, credentials: JSON.parse(credentialsText) };
  const widget = await send(holder, "GET", "/apis/example.com/v1/namespaces/team/widgets/large");
  expect(widget.raw).toContain('"count":9223372036854775807');
  expect(widget.raw).toContain('{"__proto__":"kept"}');
  const text = await send(holder, "GET", "/api/v1/namespaces/team/configmaps/text");
  expect(text.body.data.text).toBe('é ☃ 日本語 🚀 "quoted"\n');
  expect(c.credentials).toEqual(holder.credentials);
  expect(readFileSync(join(dataDir, "credentials.json"), "utf8")).toBe(credentialsText);

  const made = await c.cluster.create(configMaps, { metadata: { namespace: "team", name: "gone" } });
  expect(Number(made.metadata.resourceVersion)).toBeGreaterThan(LAST_VERSION);
});

test("the scheduler resumes: what ran stays in place, and what waited is admitted once, in its turn", async () => {
  const { c } = await resume();
  const job = (name) => c.cluster.get(jobs, { namespace: "default", name });
  const places = (items) => items.map(({ metadata, spec }) => `${metadata.uid} ${spec.nodeName}`).toSorted();
  await c.advance(5 * MINUTE_MS);
  expect(places((await c.cluster.list(pods)).items)).toEqual(places(stored("pods")));
  for (const { metadata, spec } of stored("jobs.batch")) {
    const now = await job(metadata.name);
    expect([now.spec.suspend, now.metadata.annotations]).toEqual([spec.suspend, metadata.annotations]);
  }
  const speech = await send(c, "GET", "/apis/berth.dev/v1alpha1/queues/speech");
  expect(speech.body.status).toMatchObject({ gpuHours: 1.333333, waiting: 1 });

  await c.advance(150 * MINUTE_MS);
  for (const name of ["admitted", "waiting"]) {
    const { metadata, status } = await job(name);
    expect(metadata.annotations["berth.dev/admission"]).toMatch(/^\{"attempt":1,/);
    expect([status.succeeded, status.failed]).toEqual([2, undefined]);
  }
  const wrapper = await send(c, "GET", "/apis/workload.codeflare.dev/v1beta1/namespaces/default/appwrappers/wrapped");
  expect(wrapper.body.status.state).toBe("Completed");
  expect(c.errors).toEqual([]);
});
