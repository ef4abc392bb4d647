import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { afterEach, beforeEach, expect } from "vitest";
import { CHANNEL, frameOf } from "../../src/api/pod-streams.ts";
import { pods } from "../../src/api/resources.ts";
import { startHostNode } from "../../src/node/host/index.ts";
import { scratch } from "../support/real-cluster.ts";
import { eventually, nodeCluster, textOf } from "./support.ts";

export const endedWith = (exitCode, more?) => ({
  containerStatuses: [{ state: { terminated: { exitCode, ...more } } }],
});

/** A fresh server and node for each test of the file. Its functions can be taken apart from it. */
export function hostFixture(defaults = {}, clusterOptions = {}) {
  const h = {
    c: undefined as any,
    folder: undefined as any,
    agent: undefined as any,
    node: undefined as any,
    /** Stops the agent, if there is one, and starts the next. */
    restart: async (options = {}) => {
      h.agent?.stop();
      h.agent = h.c.incarnation();
      h.node = await startHostNode(h.agent.runtime, { dataDir: h.folder.dir, gpus: [], ...defaults, ...options });
    },
    sh: (script, extra?) => ({
      name: "main",
      image: "host",
      command: ["sh", "-c", script],
      workingDir: h.folder.dir,
      ...extra,
    }),
    create: (name, container, spec?, metadata?, cluster = h.c.cluster) =>
      cluster.create(pods, {
        metadata: { namespace: "default", name, ...metadata },
        spec: {
          nodeName: h.node.name,
          runtimeClassName: "host",
          restartPolicy: "Never",
          containers: [container],
          ...spec,
        },
      }),
    /** With `stepMs`, the injected clock moves on meanwhile. */
    until: (name, status, stepMs = 0) =>
      eventually(async () => {
        const pod = await h.c.pod(name);
        try {
          expect(pod.status).toMatchObject(status);
        } catch (error) {
          if (stepMs > 0) await h.c.advance(stepMs);
          throw error;
        }
        return pod;
      }),
    log: async (name, options = {}) => textOf(h.node.readLogs(await h.c.pod(name), options)),
    firstLine: (name) => eventually(async () => /^(.*)\n/.exec(await h.log(name))[1]),
    touch: (name) => writeFileSync(join(h.folder.dir, name), ""),
    go: () => h.touch("go"),
    podDir: (pod) => join(h.folder.dir, "node/pods", pod.metadata.uid),
    gone: (pod) => eventually(() => expect(existsSync(h.podDir(pod))).toBe(false)),
    /** `seen` grows as frames arrive, and `done` gives the same at the end. Without a command, it attaches. */
    enter: (name, command, options = {}) => {
      const input = new PassThrough({ objectMode: true });
      const leaving = new AbortController();
      const seen = { stdout: "", stderr: "", status: "" };
      const all = {
        container: "main",
        command,
        stdin: false,
        stdout: true,
        stderr: true,
        tty: false,
        signal: leaving.signal,
        ...options,
      };
      const done = h.c.pod(name).then(async (pod) => {
        for await (const frame of h.node.openStream(pod, all, input))
          seen[["", "stdout", "stderr", "status"][frame[0]]] += frame.subarray(1).toString();
        return { ...seen, code: Number(JSON.parse(seen.status).details?.causes[0].message ?? 0) };
      });
      const send = (channel: keyof typeof CHANNEL, data) => void input.write(frameOf(CHANNEL[channel], data));
      return { seen, done, send, leave: () => leaving.abort() };
    },
  };
  beforeEach(async () => {
    h.c = await nodeCluster(clusterOptions);
    h.folder = scratch();
    await h.restart();
  });
  afterEach(async () => {
    await h.c.stop();
    // Jobs outlive their node, and may still be writing there.
    await eventually(() => rmSync(h.folder.dir, { recursive: true, force: true }));
    h.folder.remove();
  });
  return h;
}
