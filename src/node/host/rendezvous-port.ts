import { randomInt } from "node:crypto";
import { busyPorts } from "./listeners.ts";
import { SPARE_PORTS } from "./ports.ts";

const MOST_TRIES = 1000;

/** Adds it to `taken`. It is random, so that servers that share the machine do not choose alike. */
export async function takeFreePort(taken: Set<number>): Promise<number> {
  const busy = await busyPorts();
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const port = randomInt(SPARE_PORTS.first, SPARE_PORTS.last + 1);
    if (busy.has(port) || taken.has(port)) continue;
    taken.add(port);
    return port;
  }
  throw new Error("the machine has no spare port left");
}
