import { AFTER_FAULT_ANNOTATION, ARRAY_LABEL, REASON_ANNOTATION } from "../../api/berth/names.ts";
import { sleep } from "../../api/clock.ts";
import { ApiError } from "../../api/errors.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import { jobs, pods } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { JOB_UID_LABEL } from "../../api/well-known.ts";
import { counted } from "../../api/wording.ts";
import { type Index, Informer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import { outcomeOf } from "../../model/job.ts";
import { unschedulableConditionOf } from "../../model/pod.ts";
import { labelOf, printLog } from "../pod-output.ts";
import { exitCodeOf } from "../signals.ts";
import { say } from "../terminal.ts";
import type { Submission } from "./create.ts";

export interface Ending {
  readonly exitCode: number;
  /** What the exit code alone would not tell. */
  readonly remark?: string | undefined;
  /** The job is still there, and would wait for ever. */
  readonly isStranded?: boolean;
}

interface Audience {
  tellWhy(reason: string | undefined): void;
  /** Called for each pod once it runs. */
  readonly attend: ((pod: Stored<Pod>) => Promise<void>) | undefined;
}

const RETRY_MS = 250;
const CATCH_UP_MS = 3000;
/** A shell's code for a command that it cannot find. */
const NOT_STARTED_CODE = 127;

/** Picks up where it left off if the server restarts, which the command outlives. */
async function* resumingLog({ cluster, clock, signal }: Runtime, pod: Stored<Pod>): AsyncIterable<Uint8Array> {
  for (let offsetBytes = 0; !signal.aborted; await sleep(clock, RETRY_MS, signal)) {
    try {
      for await (const chunk of cluster.logs(pod.metadata, { follow: true, offsetBytes, signal })) {
        offsetBytes += chunk.length;
        yield chunk;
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
  const { running, terminated: end } = status?.containerStatuses?.[0]?.state ?? {};
  // A pod that its node refuses has no container to tell of.
  const neverRan = end ? end.reason === "StartError" : !running && status?.reason !== "DeadlineExceeded";
  const remark =
    status?.reason === "DeadlineExceeded" ? "stopped at its --time limit" : (status?.message ?? end?.message);
  return { exitCode: neverRan ? NOT_STARTED_CODE : end?.exitCode || 1, remark };
}

interface Mirrors {
  readonly jobs: Informer<Job>;
  readonly podsByJob: Index<Pod>;
}

interface Follower {
  readonly ending: Promise<Ending>;
  notice(pod: Stored<Pod>): void;
  check(): void;
}

const jobUidOf = ({ metadata }: Pod): string | undefined => metadata.labels?.[JOB_UID_LABEL];

function followerOf(runtime: Runtime, created: Stored<Job>, mirrors: Mirrors, audience: Audience): Follower {
  const { name, uid, labels } = created.metadata;
  const { parallelism: size = 1, backoffLimit, backoffLimitPerIndex } = created.spec;
  const mayRetry = (backoffLimitPerIndex ?? backoffLimit ?? 0) > 0;
  const task = labels?.[ARRAY_LABEL] === undefined ? [] : [name.slice(name.lastIndexOf("-") + 1)];
  const printing = new Map<string, Promise<void>>();
  const failures = new Map<string, Ending>();
  let catchingUp: Promise<void> | undefined;
  let hasCaughtUp = false;
  let finish: (ending: Promise<Ending> | Ending) => void = () => {};
  const ending = new Promise<Ending>((resolve) => (finish = resolve));
  const fail = (error: unknown): void => finish(Promise.reject(error));

  function check(): void {
    const job = mirrors.jobs.get(keyOf(created.metadata));
    const isCancelled = job?.metadata.uid !== uid;
    const outcome = isCancelled ? undefined : outcomeOf(job);
    if (!isCancelled && outcome === undefined) {
      const fault = job.metadata.annotations?.[AFTER_FAULT_ANNOTATION];
      if (fault) return finish({ exitCode: 1, remark: `${name} was cancelled, since ${fault}`, isStranded: true });
      return audience.tellWhy(job.metadata.annotations?.[REASON_ANNOTATION]);
    }
    if (![...mirrors.podsByJob.get(uid).values()].every(isPodFinished)) return;
    // The two watches can run out of step, so the Job may count pods that have not been seen yet.
    const isBehind =
      outcome === "Completed" ? printing.size - failures.size < size : outcome === "Failed" && failures.size === 0;
    if (isBehind && !hasCaughtUp) {
      catchingUp ??= sleep(runtime.clock, CATCH_UP_MS, runtime.signal).then(() => {
        hasCaughtUp = true;
        check();
      });
      return;
    }
    const killed = { exitCode: exitCodeOf("SIGTERM"), remark: `${name} was ${isCancelled ? "cancelled" : "stopped"}` };
    const failure = isCancelled && mayRetry ? undefined : [...failures.values()].at(mayRetry ? -1 : 0);
    finish(
      Promise.all(printing.values()).then(() => (outcome === "Completed" ? { exitCode: 0 } : (failure ?? killed))),
    );
  }

  function notice(pod: Stored<Pod>): void {
    const { metadata, status } = pod;
    audience.tellWhy(unschedulableConditionOf(pod)?.message ?? status?.containerStatuses?.[0]?.state?.waiting?.message);
    if (!printing.has(metadata.uid) && (status?.phase === "Running" || isPodFinished(pod))) {
      const label = [...task, ...(size > 1 ? [labelOf(pod)] : [])].join(".") || undefined;
      printing.set(metadata.uid, printLog(resumingLog(runtime, pod), label).catch(fail));
      if (!isPodFinished(pod)) audience.attend?.(pod).catch(fail);
    }
    if (metadata.deletionTimestamp || status?.phase !== "Failed" || failures.has(metadata.uid)) return;
    const failure = endingOf(pod);
    failures.set(metadata.uid, failure);
    if (mayRetry) say(`${metadata.name} failed with code ${failure.exitCode}`);
  }

  return { ending, notice, check };
}

/** Prints the jobs' output, and why they wait, until they have ended and none of their processes is left. */
export async function followJobs(
  runtime: Runtime,
  { name, jobs: created }: Submission,
  attend: Audience["attend"],
): Promise<Ending> {
  const { namespace, uid, labels } = created[0]?.metadata ?? {};
  let hasLostContact = false;
  const reportError = (_: string, error: unknown): void => {
    if (!hasLostContact)
      runtime.reportError(`lost contact with the server, and will keep trying; ${name} is not affected`, error);
    hasLostContact = true;
  };
  const host = { ...runtime, reportError };
  const ofArray =
    labels?.[ARRAY_LABEL] === undefined ? undefined : { namespace, labelSelector: `${ARRAY_LABEL}=${name}` };
  const jobMirror = new Informer(host, jobs, ofArray ?? { namespace, fieldSelector: `metadata.name=${name}` });
  const podMirror = new Informer(host, pods, ofArray ?? { namespace, labelSelector: `${JOB_UID_LABEL}=${uid}` });
  let lastReason: string | undefined;
  const tellWhy = (reason: string | undefined): void => {
    // An array's tasks wait for each other, which is no news after the first time.
    if (reason && reason !== lastReason && !(ofArray && lastReason))
      say(`${name} is waiting: ${(lastReason = reason)}`);
  };
  const mirrors = { jobs: jobMirror, podsByJob: podMirror.index(jobUidOf) };
  const followers = new Map(
    created.map((job) => [job.metadata.uid, followerOf(runtime, job, mirrors, { tellWhy, attend })]),
  );
  await Promise.all([jobMirror.synced, podMirror.synced]);
  const followerFor = (jobUid = ""): Follower | undefined => {
    hasLostContact = false;
    return followers.get(jobUid);
  };
  for (const pod of podMirror.values()) followerFor(jobUidOf(pod))?.notice(pod);
  podMirror.subscribe((pod, old) => {
    const follower = followerFor((pod ?? old)?.metadata.labels?.[JOB_UID_LABEL]);
    if (pod) follower?.notice(pod);
    follower?.check();
  });
  jobMirror.subscribe((job, old) => followerFor((job ?? old)?.metadata.uid)?.check());
  for (const follower of followers.values()) follower.check();

  const endings = await Promise.all([...followers.values()].map(({ ending }) => ending));
  const failed = endings.filter(({ exitCode }) => exitCode !== 0);
  const [first = { exitCode: 0 }] = failed;
  if (!ofArray || failed.length === 0) return first;
  return {
    ...first,
    remark: [`${failed.length} of ${counted(endings.length, "task")} failed`, first.remark].filter(Boolean).join("; "),
  };
}
