import { setImmediate as nextTurn } from "node:timers/promises";
import { Client } from "./client.ts";
import { cpuSeconds, peakMb } from "./cost.ts";
import { type Figures, range, round, type Trial, until } from "./fixtures.ts";
import type { Stack } from "./stacks.ts";
import { affinityWorkload } from "./workloads/affinity.ts";
import { apiWorkload } from "./workloads/api.ts";
import { customWorkload } from "./workloads/custom.ts";
import { devicesWorkload } from "./workloads/devices.ts";
import { gangsWorkload } from "./workloads/gangs.ts";
import { namespaceWorkload } from "./workloads/namespace.ts";
import { podsWorkload } from "./workloads/pods.ts";
import { preemptionWorkload } from "./workloads/preemption.ts";
import { protobufWorkload } from "./workloads/protobuf.ts";
import { rolloutWorkload } from "./workloads/rollout.ts";
import { selectorsWorkload, watchersWorkload } from "./workloads/watchers.ts";

export const workloads = {
  api: apiWorkload,
  pods: podsWorkload,
  devices: devicesWorkload,
  gangs: gangsWorkload,
  preemption: preemptionWorkload,
  affinity: affinityWorkload,
  custom: customWorkload,
  protobuf: protobufWorkload,
  watchers: watchersWorkload,
  selectors: selectorsWorkload,
  rollout: rolloutWorkload,
  namespace: namespaceWorkload,
};

export interface Settings extends Pick<Trial, "schedulerName" | "queue"> {
  readonly scale: number;
  readonly seed: number;
}

const COLD_STARTS = 5;
const DEADLINE_MS = 300_000;

export function trialOf(api: Client, { launch }: Pick<Stack, "launch">, { scale, seed, ...settings }: Settings): Trial {
  let state = seed;
  return {
    ...settings,
    api,
    launch,
    scaled: (count) => range(Math.ceil(count * scale)),
    pick(choices) {
      state = (state * 48271) % 2147483647;
      return choices[(state >> 8) % choices.length] ?? choices[0];
    },
  };
}

async function onStack(stack: Stack, scale: number, work: (api: Client) => Promise<Figures>): Promise<Figures> {
  const api = new Client(stack.kubeconfigPath);
  const limitMs = DEADLINE_MS * Math.max(1, scale) ** 1.5;
  const deadline = setTimeout(() => api.fail(new Error(`unfinished after ${limitMs / 1000} s`)), limitMs);
  try {
    const spent = (): number => stack.pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
    const spentBefore = spent();
    const figures = await Promise.race([work(api), api.failure]);
    return { ...figures, stackCpuSeconds: round(spent() - spentBefore), stackPeakMb: peakMb(stack.pids) };
  } finally {
    clearTimeout(deadline);
    // Not from inside the callback of the last reply, while Node is still reading from the connection.
    await nextTurn();
    api.close();
    await stack.stop();
  }
}

export function measureWorkload(stack: Stack, name: keyof typeof workloads, settings: Settings): Promise<Figures> {
  return onStack(stack, settings.scale, async (api) => {
    await api.call("POST", "/api/v1/namespaces", { apiVersion: "v1", kind: "Namespace", metadata: { name: "bench" } });
    await api.send("POST", "/api/v1/namespaces/bench/serviceaccounts", { metadata: { name: "default" } });
    return workloads[name](trialOf(api, stack, settings));
  });
}

/** From nothing on disk until a Deployment has its pod; the median of five. */
export async function measureColdStart(start: () => Promise<Stack>): Promise<Figures> {
  const labels = { app: "first" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image: "example.com/app:1" }] } };
  const deployment = { metadata: { name: "first" }, spec: { selector: { matchLabels: labels }, template } };
  const runs: Figures[] = [];
  while (runs.length < COLD_STARTS) {
    const startMs = performance.now();
    const run = await onStack(await start(), 1, async (api) => {
      await api.call("POST", "/apis/apps/v1/namespaces/default/deployments", deployment);
      await until(async () => (await api.list("/api/v1/namespaces/default/pods")).length > 0);
      const seconds = (performance.now() - startMs) / 1000;
      return { seconds: round(seconds), rate: round(1 / seconds) };
    });
    runs.push(run);
  }
  return runs.sort((a, b) => a.rate - b.rate)[COLD_STARTS >> 1] as Figures;
}
