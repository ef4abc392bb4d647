import { cpuSeconds, peakMb } from "../cost.ts";
import { type Figures, inParallel, PODS, round, type Trial, until, watchBindings } from "../fixtures.ts";

interface Setting {
  /** Pods that name their nodes, and are there before the clock starts. */
  readonly residents?: readonly object[];
  readonly isBacklogReady?: () => boolean | Promise<boolean>;
}

/** Times pods from the first create, or from the scheduler's launch, to the last binding. */
export async function timeScheduling(
  { api, launch }: Trial,
  pods: readonly object[],
  { residents = [], isBacklogReady = () => true }: Setting = {},
): Promise<{ readonly figures: Figures; readonly nodeOf: ReadonlyMap<string, string> }> {
  const seen = await watchBindings(api);
  await inParallel(residents, (object) => api.call("POST", PODS, object));
  await until(() => seen.nodeOf.size === residents.length);
  let startMs = performance.now();
  await inParallel(pods, (object) => api.call("POST", PODS, object));
  if (launch) {
    await until(isBacklogReady);
    startMs = performance.now();
  }
  const scheduler = launch?.();
  const isDone = (): boolean => seen.nodeOf.size === residents.length + pods.length;
  await (scheduler ? scheduler.until(isDone) : until(isDone));
  const seconds = (seen.lastMs - startMs) / 1000;
  const cost = scheduler && {
    schedulerCpuSeconds: cpuSeconds(scheduler.pid),
    schedulerPeakMb: peakMb([scheduler.pid]),
  };
  await scheduler?.stop();
  const figures = { pods: pods.length, seconds: round(seconds), rate: round(pods.length / seconds), ...cost };
  return { figures, nodeOf: seen.nodeOf };
}
