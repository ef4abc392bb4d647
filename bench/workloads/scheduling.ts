import { cpuSeconds, peakMb } from "../cost.ts";
import { type Figures, inParallel, PODS, round, type Trial, until, watchBindings } from "../fixtures.ts";

/** Times pods from the first create, or from the scheduler's launch, to the last binding. */
export async function timeScheduling(
  { api, launch }: Trial,
  pods: readonly object[],
  isBacklogReady: () => boolean | Promise<boolean> = () => true,
): Promise<{ readonly figures: Figures; readonly nodeOf: ReadonlyMap<string, string> }> {
  const seen = await watchBindings(api);
  let startMs = performance.now();
  await inParallel(pods, (object) => api.call("POST", PODS, object));
  if (launch) {
    await until(isBacklogReady);
    startMs = performance.now();
  }
  const scheduler = launch?.();
  const isDone = (): boolean => seen.nodeOf.size === pods.length;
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
