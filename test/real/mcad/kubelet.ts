import { setTimeout as sleep } from "node:timers/promises";
import { pods } from "../../../src/api/resources.ts";

/** Long enough for a step to see the pod run. */
const SLEEP_MS = 700;

const endsByItself = ({ containers }) =>
  containers.every(({ command = [], args = [] }) => /^sleep \d+;?$/.test([...command, ...args].at(-1)?.trim() ?? ""));

function statusIn(phase) {
  const status = phase === "Running" ? "True" : "False";
  const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, "");
  return { phase, conditions: ["Ready", "ContainersReady"].map((type) => ({ type, status, lastTransitionTime })) };
}

/** Runs every bound pod, ends those that only `sleep N`, and lets deleted ones go. Returns a function that stops it. */
export function playKubelet(cluster) {
  const endsAt = new Map();
  const tend = ({ metadata, spec, status }) => {
    const move = (phase) =>
      cluster.patch(
        pods,
        metadata,
        { type: "strategic", body: { metadata: { uid: metadata.uid }, status: statusIn(phase) } },
        { subresource: "status" },
      );
    if (!spec.nodeName) return undefined;
    if (metadata.deletionTimestamp)
      return cluster.delete(pods, metadata, { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } });
    if (status.phase === "Pending") {
      if (endsByItself(spec)) endsAt.set(metadata.uid, Date.now() + SLEEP_MS);
      return move("Running");
    }
    return status.phase === "Running" && Date.now() >= endsAt.get(metadata.uid) ? move("Succeeded") : undefined;
  };
  let isPlaying = true;
  void (async () => {
    for (; isPlaying; await sleep(100)) {
      // A failure, as during a restart, is made good in the next round.
      const { items } = await cluster.list(pods).catch(() => ({ items: [] }));
      await Promise.allSettled(items.map(async (pod) => tend(pod)));
    }
  })();
  return () => (isPlaying = false);
}
