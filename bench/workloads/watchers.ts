import type { Client } from "../client.ts";
import {
  audit,
  createNodes,
  type Figures,
  inParallel,
  PODS,
  podSpec,
  range,
  round,
  secondsOf,
  type Trial,
  until,
} from "../fixtures.ts";

const WATCHERS_PER_CONNECTION = 50;
const CONFIG_MAPS = "/api/v1/namespaces/bench/configmaps";
const VERSION_MARK = '"resourceVersion":"';

interface Written {
  readonly metadata: { readonly resourceVersion: string };
}

interface Watcher {
  readonly query: string;
  /** The versions of the writes that it should see. */
  readonly due: number[];
}

/** Parsing every event whole would time this client, not the server. */
function versionReader(onVersion: (version: number) => void): (chunk: Buffer) => void {
  let rest = "";
  return (chunk) => {
    const text = rest + chunk.toString("latin1");
    let start = 0;
    for (let end; (end = text.indexOf("\n", start)) >= 0; start = end + 1) {
      const at = text.indexOf(VERSION_MARK, start) + VERSION_MARK.length;
      if (at < start + VERSION_MARK.length || at > end) audit(false, `a watcher got ${text.slice(start, end)}`);
      onVersion(Number(text.slice(at, text.indexOf('"', at))));
    }
    rest = text.slice(start);
  };
}

/** From the first write until every watcher has all its events. */
async function timeDelivery(
  api: Client,
  path: string,
  watchers: readonly Watcher[],
  write: () => Promise<void>,
): Promise<Figures> {
  const start = await api.versionOf(path);
  const connections = range(Math.ceil(watchers.length / WATCHERS_PER_CONNECTION)).map(() => api.another());
  const followed = watchers.map((watcher, i) => ({
    ...watcher,
    seen: new Array<number>(),
    connection: connections[i % connections.length] ?? api,
  }));
  await inParallel(followed, ({ query, seen, connection }) =>
    connection.stream(
      () => `${path}?watch=1&resourceVersion=${seen.at(-1) ?? start}&${query}`,
      versionReader((version) => seen.push(version)),
    ),
  );
  const seconds = await secondsOf(async () => {
    await write();
    await until(() => followed.every(({ seen, due }) => seen.length >= due.length));
  });
  for (const { query, seen, due } of followed)
    audit(
      seen.join() === due.sort((a, b) => a - b).join(),
      `the watcher "${query}" did not see its writes once, in order`,
    );
  const events = followed.reduce((sum, { seen }) => sum + seen.length, 0);
  return { watchers: watchers.length, events, seconds, rate: round(events / seconds) };
}

async function versionOf(writing: Promise<unknown>): Promise<number> {
  return Number(((await writing) as Written).metadata.resourceVersion);
}

/** 1,000 watchers each follow the same 1,000 writes to ConfigMaps. */
export async function watchersWorkload({ api, scaled, pick }: Trial): Promise<Figures> {
  // Every namespace is given one, which would be an event too.
  await until(async () => (await api.list(CONFIG_MAPS)).length > 0);
  const due: number[] = [];
  const objects = range(250).map((i) => ({ name: `map-${i}`, filler: "x".repeat(pick([20, 100, 300])) }));
  const watchers = scaled(1000).map(() => ({ query: "", due }));
  return timeDelivery(api, CONFIG_MAPS, watchers, () =>
    inParallel(objects, async ({ name, filler }) => {
      due.push(await versionOf(api.call("POST", CONFIG_MAPS, { metadata: { name }, data: { filler } })));
      for (const step of ["1", "2", "3"])
        due.push(await versionOf(api.patch(`${CONFIG_MAPS}/${name}`, { data: { step } })));
    }),
  );
}

/** 500 watchers follow one node's pods each, as kubelets do, and 500 one label's, through 10,000 writes. */
export async function selectorsWorkload({ api, scaled, pick }: Trial): Promise<Figures> {
  const groups = scaled(500);
  await createNodes(api, groups);
  const byNode = groups.map((i): Watcher => ({ query: `fieldSelector=spec.nodeName%3Dnode-${i}`, due: [] }));
  const byLabel = groups.map((i): Watcher => ({ query: `labelSelector=app%3Dbench,shard%3D${i}`, due: [] }));
  const pods = scaled(2500).map((i) => ({ name: `pod-${i}`, node: i % groups.length, shard: pick([0, ...groups]) }));
  return timeDelivery(api, PODS, [...byNode, ...byLabel], () =>
    inParallel(pods, async ({ name, node, shard }) => {
      const metadata = { name, labels: { app: "bench", shard: `${shard}` } };
      const spec = podSpec("nobody", { cpu: "1" }, { nodeName: `node-${node}` });
      const versions = [await versionOf(api.call("POST", PODS, { metadata, spec }))];
      for (const step of ["1", "2", "3"])
        versions.push(await versionOf(api.patch(`${PODS}/${name}`, { metadata: { annotations: { step } } })));
      for (const watcher of [byNode[node], byLabel[shard]]) watcher?.due.push(...versions);
    }),
  );
}
