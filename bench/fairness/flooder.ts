// Runs one flood until it is asked for its tally. It is a process of its own, so that it does not delay the bystander.
import { Client } from "../client.ts";
import { range } from "../fixtures.ts";
import { type Call, FLOODS, type Stream } from "./floods.ts";

const STREAMS_PER_CONNECTION = 1000;
const [name = "", kubeconfigPath = ""] = process.argv.slice(2);
const statuses: Record<string, number> = {};
const bodies = new WeakMap<Call, Buffer>();

function bodyOf(call: Call): Buffer {
  const body = bodies.get(call) ?? Buffer.from(JSON.stringify(call.body));
  bodies.set(call, body);
  return body;
}

/** Keeps `width` requests in flight on one connection, and connects again if that is lost. */
function pour(width: number, next: () => Call): void {
  const client = new Client(kubeconfigPath);
  let isLost = false;
  const reconnect = (): void => {
    if (isLost) return;
    isLost = true;
    setImmediate(() => {
      client.close();
      pour(width, next);
    });
  };
  const send = (): void => {
    if (isLost) return;
    const call = next();
    const { method = "GET", path, type = "application/json", accept = "application/json", manner } = call;
    try {
      const stream = client.open({ ":method": method, ":path": path, "content-type": type, accept });
      stream.on("error", () => {}).on("close", () => setImmediate(send));
      stream.on("response", ({ ":status": status = 0 }) => {
        statuses[status] = (statuses[status] ?? 0) + 1;
        if (manner === "vanish") reconnect();
      });
      if (manner !== "stall") stream.resume();
      if (manner === "reset") setTimeout(() => stream.destroy(), 5);
      if (call.body) stream.end(bodyOf(call));
    } catch {
      reconnect();
    }
  };
  client.failure.catch(reconnect);
  range(width).forEach(send);
}

function start({ width, call }: Stream): void {
  let count = 0;
  const next = typeof call === "function" ? (): Call => call(count++) : (): Call => call;
  for (let left = width; left > 0; left -= STREAMS_PER_CONNECTION) pour(Math.min(left, STREAMS_PER_CONNECTION), next);
}

FLOODS[name]?.streams().forEach(start);
process.on("message", () => process.send?.(statuses)).on("disconnect", () => process.exit());
process.send?.("started");
