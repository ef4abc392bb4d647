/** Clients that contend for a few ConfigMaps over HTTP, and record their calls for `findViolation`. */
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { open, send } from "../support/http.ts";

export const CONTENDED = "/api/v1/namespaces/default/configmaps";
const NAMES = ["a", "b", "c", "d"];
const VERBS = ["create", "create", "get", "get", "update", "update", "patch", "patch", "delete", "list"];
const METHODS = { create: "POST", get: "GET", list: "GET", update: "PUT", patch: "PATCH", delete: "DELETE" };

/** Gives whole numbers below its argument. */
export function randomOf(seed) {
  const generator = xoroshiro128plus(seed);
  // The first numbers of nearby seeds are alike.
  generator.jump();
  return (below) => uniformInt(generator, 0, below - 1);
}

let ticks = 0;
/** Orders the starts and ends of calls. */
export const tick = () => ++ticks;

export const isContended = ({ metadata }) => NAMES.includes(metadata.name);
export const versionOf = ({ metadata }) => Number(metadata.resourceVersion);
const summaryOf = (object) => ({ uid: object.metadata.uid, version: versionOf(object), data: object.data });

function requestFor({ verb, name, data, ifVersion, ifUid }, random) {
  const preconditions = { resourceVersion: ifVersion && String(ifVersion), uid: ifUid };
  // The padding fills the buffers of a watcher that does not read.
  const annotations = { padding: "x".repeat(random(3) ? random(200) : random(60_000)) };
  const metadata = { name, ...preconditions, labels: { side: random(2) ? "left" : "right" }, annotations };
  const type = verb === "patch" ? "application/merge-patch+json" : "application/json";
  const body = verb === "delete" ? { preconditions } : data && { metadata, data };
  const length = body && { "content-length": JSON.stringify(body).length };
  const path = verb === "create" || verb === "list" ? CONTENDED : `${CONTENDED}/${name}`;
  return [METHODS[verb], path, { body, headers: { "content-type": type, ...length } }];
}

/** Makes one call and returns its record. It has no reply if the server went away. */
export async function perform(server, call, random, onReply?) {
  const start = tick();
  const { status: code, body } = await send(server, ...requestFor(call, random)).catch(() => ({}));
  const made = { ...call, start, end: tick() };
  if (code === undefined || code === 503) return made;
  if (code === 500 && !body.message?.includes("the write was not saved")) throw new Error(JSON.stringify(body));
  if (code >= 300 || call.verb === "delete") return { ...made, reply: { code } };
  onReply?.(body);
  if (call.verb !== "list") return { ...made, reply: { code, object: summaryOf(body) } };
  const items = body.items.filter(isContended).map((item) => [item.metadata.name, summaryOf(item)]);
  return { ...made, reply: { code, items: Object.fromEntries(items), version: versionOf(body) } };
}

/** Calls until it has made enough, or one is cut off. */
export async function runClient(server, { id, random, calls = Infinity, onReply }) {
  const history = [];
  const known = {};
  while (history.length < calls) {
    const [verb, name] = [VERBS[random(VERBS.length)], NAMES[random(NAMES.length)]];
    const call = { verb, name };
    // Each value is written once, so every write changes something and can be told from the others.
    if (["create", "update", "patch"].includes(verb)) call.data = { [`client-${id}`]: String(tick()) };
    if (["update", "patch", "delete"].includes(verb) && random(2)) call.ifVersion = known[name]?.version;
    else if (["update", "delete"].includes(verb) && random(3) === 0) call.ifUid = known[name]?.uid;
    const made = await perform(server, call, random, onReply);
    history.push(made);
    if (!made.reply) break;
    Object.assign(known, made.reply.items, made.reply.object && { [name]: made.reply.object });
  }
  return history;
}

/** Yields a watch's events until the server ends it or goes away. Nothing is read before `mayRead` resolves. */
export async function* watchEvents(server, path, mayRead?) {
  let rest = "";
  try {
    const reply = await open(server, "GET", path);
    reply.on("error", () => {});
    await mayRead;
    for await (const text of reply.setEncoding("utf8")) {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) yield JSON.parse(line);
    }
  } catch (error) {
    if (!/^E(CONN|PIPE)/.test(error.code)) throw error;
  }
}
