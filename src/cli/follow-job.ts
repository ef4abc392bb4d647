import { REASON_ANNOTATION } from "../api/berth/names.ts";
import { sleep } from "../api/clock.ts";
import { ApiError } from "../api/errors.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { jobs, pods } from "../api/resources.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { Informer } from "../client/informer.ts";
import type { Runtime } from "../client/runtime.ts";
import { outcomeOf } from "../model/job.ts";
import { isPodFinished, unschedulableConditionOf } from "../model/pod.ts";
import { labelOf, printLog } from "./pod-output.ts";
import { exitCodeOf } from "./signals.ts";
import { say } from "./terminal.ts";

export interface Ending {
  readonly exitCode: number;
  /** What the exit code alone would not tell. */
  readonly remark?: string | undefined;
}

const RETRY_MS = 250;
const CATCH_UP_MS = 3000;
/** A shell's code for a command that it cannot find. */
const NOT_STARTED_CODE = 127;

/** Picks up where it left off if the server restarts, which the command outlives. */
async function* resumingLog({ cluster, clock, signal }: Runtime, pod: Stored<Pod>): AsyncIterable<Uint8Array> {
  for (let delivered = 0; !signal.aborted; await sleep(clock, RETRY_MS, signal)) {
    let position = 0;
    try {
      for await (const chunk of cluster.logs(pod.metadata, { follow: true, signal })) {
        position += chunk.length;
        if (position <= delivered) continue;
        yield chunk.subarray(Math.max(chunk.length - (position - delivered), 0));
        delivered = position;
      }
      // A stream also ends when its server dies, and then this fails.
      await cluster.get(pods, pod.metadata);
      return;
    } catch (error) {
      if (!(error instanceof ApiError) || error.code >= 500) continue;
      // The pod has gone, or never ran; its ending says so.
      if (error.code === 404 || error.code === 400) return;
      throw error;
    }
  }
}

function endingOf({ status }: Pod): Ending {
  const end = status?.containerStatuses?.[0]?.state?.terminated;
  const remark =
    status?.reason === "DeadlineExceeded" ? "stopped at its --time limit" : (status?.message ?? end?.message);
  return { exitCode: end?.reason === "StartError" ? NOT_STARTED_CODE : end?.exitCode || 1, remark };
}

/** Prints the job's output, and why it waits, until it has ended and none of its processes is left. */
export function followJob(runtime: Runtime, created: Stored<Job>): Promise<Ending> {
  const { namespace, name, uid } = created.metadata;
  let hasLostContact = false;
  const reportError = (_: string, error: unknown): void => {
    if (!hasLostContact)
      runtime.reportError(`lost contact with the server, and will keep trying; ${name} is not affected`, error);
    hasLostContact = true;
  };
  const host = { ...runtime, reportError };
  const jobMirror = new Informer(host, jobs, { namespace, fieldSelector: `metadata.name=${name}` });
  const podMirror = new Informer(host, pods, { namespace, labelSelector: `batch.kubernetes.io/controller-uid=${uid}` });
  const size = created.spec?.parallelism ?? 1;
  const printing = new Map<string, Promise<void>>();
  let firstFailure: Ending | undefined;
  let catchingUp: Promise<void> | undefined;
  let hasCaughtUp = false;
  let lastReason: string | undefined;

  function tellWhy(reason: string | undefined): void {
    if (reason && reason !== lastReason) say(`${name} is waiting: ${(lastReason = reason)}`);
  }

  return new Promise((resolve, reject) => {
    function check(): void {
      hasLostContact = false;
      const job = jobMirror.get(keyOf(created.metadata));
      const isCancelled = job?.metadata.uid !== uid;
      const outcome = isCancelled ? undefined : outcomeOf(job);
      if (!isCancelled && outcome === undefined) return tellWhy(job.metadata.annotations?.[REASON_ANNOTATION]);
      if (![...podMirror.values()].every(isPodFinished)) return;
      // The two watches can run out of step, so the Job may count pods that have not been seen yet.
      const isBehind = outcome === "Completed" ? printing.size < size : outcome === "Failed" && !firstFailure;
      if (isBehind && !hasCaughtUp) {
        catchingUp ??= sleep(runtime.clock, CATCH_UP_MS, runtime.signal).then(() => {
          hasCaughtUp = true;
          check();
        });
        return;
      }
      const killed = {
        exitCode: exitCodeOf("SIGTERM"),
        remark: `${name} was ${isCancelled ? "cancelled" : "stopped"}`,
      };
      const ending = outcome === "Completed" ? { exitCode: 0 } : (firstFailure ?? killed);
      Promise.all(printing.values()).then(() => resolve(ending), reject);
    }

    function notice(pod: Stored<Pod>): void {
      const { metadata, status } = pod;
      tellWhy(unschedulableConditionOf(pod)?.message ?? status?.containerStatuses?.[0]?.state?.waiting?.message);
      if (!printing.has(metadata.uid) && (status?.phase === "Running" || isPodFinished(pod))) {
        printing.set(
          metadata.uid,
          printLog(resumingLog(runtime, pod), size > 1 ? labelOf(pod) : undefined).catch(reject),
        );
      }
      if (!metadata.deletionTimestamp && status?.phase === "Failed") firstFailure ??= endingOf(pod);
    }

    void Promise.all([jobMirror.synced, podMirror.synced]).then(() => {
      for (const pod of podMirror.values()) notice(pod);
      podMirror.subscribe((pod) => {
        if (pod) notice(pod);
        check();
      });
      jobMirror.subscribe(check);
      check();
    });
  });
}
