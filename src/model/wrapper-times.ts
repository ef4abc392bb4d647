/** When a wrapper that has too few pods is requeued, and when one has run out of time. */
import type { AppWrapper } from "../api/berth/app-wrapper.ts";
import { itemsOf } from "../api/berth/wrapped-items.ts";

/** MCAD looks once a minute, so manifests written for it count on a lost pod having that long to be replaced. */
const REPAIR_SECONDS = 60;
const USUAL_WAIT_SECONDS = 300;
const LARGEST_INT32 = 2 ** 31 - 1;

const positive = (count: number | undefined): number => Math.max(count ?? 0, 0);

/** How many pods must be Running or Succeeded. Zero checks nothing. */
export function minAvailableOf(wrapper: AppWrapper): number {
  const ofItems = itemsOf(wrapper).reduce((sum, { minavailable }) => sum + positive(minavailable), 0);
  return Math.min(wrapper.spec?.schedulingSpec?.minAvailable || ofItems, LARGEST_INT32);
}

/** The wait of the attempt that follows so many requeues. */
export function requeueWaitSeconds({ spec }: AppWrapper, requeues: number): number {
  const {
    initialTimeInSeconds,
    timeInSeconds = USUAL_WAIT_SECONDS,
    maxTimeInSeconds,
    growthType,
  } = spec?.schedulingSpec?.requeuing ?? {};
  const first = positive(initialTimeInSeconds) || positive(timeInSeconds) || REPAIR_SECONDS;
  const growth = growthType === "exponential" ? 2 ** requeues : growthType === "linear" ? requeues + 1 : 1;
  return Math.min(first * growth, positive(maxTimeInSeconds) || LARGEST_INT32);
}

export function mayRequeue({ spec, status }: AppWrapper): boolean {
  const { maxNumRequeuings, numRequeuings } = spec?.schedulingSpec?.requeuing ?? {};
  return positive(numRequeuings) + (status?.numberOfRequeueings ?? 0) < (positive(maxNumRequeuings) || Infinity);
}

/** For a dispatched wrapper that has had too few pods since `shortSinceMs`. */
export function requeueDueMs(wrapper: AppWrapper, shortSinceMs: number): number {
  const { conditions, numberOfRequeueings = 0 } = wrapper.status ?? {};
  const waitSeconds = requeueWaitSeconds(wrapper, numberOfRequeueings);
  const dispatch = conditions?.find(({ type }) => type === "Dispatched");
  const dispatchedMs = Date.parse(dispatch?.lastUpdateMicroTime ?? "") || shortSinceMs;
  return Math.max(dispatchedMs + waitSeconds * 1000, shortSinceMs + Math.min(waitSeconds, REPAIR_SECONDS) * 1000);
}

/** The run-time estimate and the limit that ends the job, where it states them. */
export function runTimesOf({ spec }: AppWrapper): { readonly expectedMs?: number; readonly limitMs?: number } {
  const { expected, limit, overrun } = spec?.schedulingSpec?.dispatchDuration ?? {};
  return {
    expectedMs: (positive(expected) || positive(limit)) * 1000 || undefined,
    limitMs: overrun ? undefined : positive(limit) * 1000 || undefined,
  };
}

/** The limit counts from the first dispatch, whatever requeues follow. Infinite without either. */
export function deadlineMsOf(wrapper: AppWrapper): number {
  const { limitMs = Infinity } = runTimesOf(wrapper);
  return Date.parse(wrapper.status?.controllerfirstdispatchtimestamp ?? "") + limitMs || Infinity;
}
