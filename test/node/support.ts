import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, vi } from "vitest";
import { pods } from "../../src/api/resources.ts";
import { Informers } from "../../src/client/informer.ts";
import { testCluster } from "../support/cluster.ts";

/** A shell loop that ends when a file named `go` appears in its folder, or the folder is removed. */
export const UNTIL_GO = 'while [ ! -e go ] && [ -d "$PWD" ]; do sleep 0.02; done 2>/dev/null';

export const textOf = text;

/** Real processes take real time, whatever the injected clock says. */
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

/** A zombie counts as dead: reaping an orphan is up to the machine's init. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !readFileSync(`/proc/${Number(pid)}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

/** A bare API server, on which a node's agent can be stopped and started again. */
export async function nodeCluster(options = {}) {
  const c = await testCluster({ keep: true, controllers: "serviceaccount", ...options });
  return {
    ...c,
    async stop() {
      await c.stop();
      expect(c.errors).toEqual([]);
    },
    pod: (name) => c.cluster.get(pods, { namespace: "default", name }),
    incarnation() {
      const stopping = new AbortController();
      const signal = AbortSignal.any([stopping.signal, c.runtime.signal]);
      setMaxListeners(0, signal);
      const host = { ...c.runtime, signal };
      return { runtime: { ...host, informers: new Informers(host) }, stop: () => stopping.abort() };
    },
  };
}

/** The node flags under which a user's jobs run, whoever runs the tests. */
export const lettingIn = (user) => (process.getuid() === 0 ? ["--run-as", `${user}=nobody`] : ["--share-with", user]);
