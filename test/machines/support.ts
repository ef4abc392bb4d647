import { expect, onTestFinished } from "vitest";
import { INVITE_PATH } from "../../src/api/berth/joining.ts";
import { systemClock } from "../../src/api/clock.ts";
import { pods } from "../../src/api/resources.ts";
import { runAgent } from "../../src/node/agent/index.ts";
import { join } from "../../src/node/agent/membership.ts";
import { eventually } from "../node/support.ts";
import { send } from "../support/http.ts";
import { scratch } from "../support/real-cluster.ts";

export const at = (name, namespace = "default") => ({ namespace, name });

export async function invite(c, seconds = 60) {
  const { body } = await send(c, "POST", INVITE_PATH, { body: { seconds } });
  return { server: body.urls[0], token: body.token, caHash: body.caHash };
}

export const enrol = async (c, name, more) => join(await invite(c), { name, ...more });

/** An agent in this process. `links` collects what it says of its connection. */
export async function startAgent(membership, dataDir, gpus = []) {
  const stopping = new AbortController();
  const [links, errors] = [[], []];
  const ending = runAgent({
    membership,
    host: { dataDir, gpus },
    clock: systemClock,
    signal: stopping.signal,
    reportError: (doing, error) => errors.push(`${doing}: ${String(error)}`),
    onLink: (fault) => links.push(fault ?? "connected"),
  });
  await Promise.race([ending, eventually(() => expect(links).toContain("connected"))]);
  return { links, errors, ending, stop: () => (stopping.abort(), ending) };
}

/** A joined machine that ends with the test, and leaves no process behind. */
export async function joinedMachine(c, name, gpus?) {
  const { dir, remove } = scratch();
  const membership = await enrol(c, name);
  const machine = { dir, membership, agent: await startAgent(membership, dir, gpus) };
  onTestFinished(async () => {
    await machine.agent.stop();
    remove();
  });
  return machine;
}

export const podIs = (c, name, status) =>
  eventually(async () => {
    const pod = await c.cluster.get(pods, at(name));
    expect(pod.status).toMatchObject(status);
    return pod;
  });
