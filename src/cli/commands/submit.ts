import type { Stored } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { Failure } from "../exit-codes.ts";
import { type ClientOptions, type Session, withSession } from "../session.ts";
import { exitCodeOf, interruption } from "../signals.ts";
import { createJobs, deleteJobs, type Submission } from "../submit/create.ts";
import { followJobs } from "../submit/follow-job.ts";
import type { JobOptions } from "../submit/options.ts";
import { warnIfStuck } from "../submit/verdict.ts";
import { say } from "../terminal.ts";

interface SubmitOptions extends ClientOptions, JobOptions {
  readonly wait?: boolean;
}

function commandOf(argv: readonly string[], { interactive, tty, image, pods }: JobOptions): readonly string[] {
  if ((interactive ?? tty) && pods > 1)
    throw new Failure("usage", "-i and -t take one pod; enter a gang's member with `kubectl exec`");
  if (argv.length > 0) return argv;
  if (interactive) return [image === undefined ? process.env.SHELL || "sh" : "sh"];
  if (image !== undefined) return argv;
  throw new Failure("usage", "name a command, as in `berth submit -- python train.py`, or use -it for a shell");
}

async function waitFor(
  session: Session,
  submission: Submission,
  options: JobOptions,
  interrupted: Promise<NodeJS.Signals>,
): Promise<void> {
  const cancel = (): Promise<void> => deleteJobs(session, submission.jobs);
  let signal: NodeJS.Signals | undefined;
  const cancelled = interrupted.then((received) => {
    signal = received;
    say(`cancelling ${submission.name}; Ctrl-C again leaves without waiting for it to stop`);
    return cancel();
  });
  let attending = new AbortController();
  async function attend(pod: Stored<Pod>): Promise<void> {
    // A job that was requeued has a new pod.
    attending.abort();
    const { signal: ending } = (attending = new AbortController());
    await (
      await import("../submit/input.ts")
    )
      .passInput(session, pod, options, ending)
      .catch(async (error: unknown) => {
        await cancel();
        throw error;
      });
  }
  const following = followJobs(session.runtime, submission, (options.interactive ?? options.tty) ? attend : undefined);
  const { exitCode, remark, isStranded } = await Promise.race([following, cancelled.then(() => following)]).finally(
    () => attending.abort(),
  );
  if (isStranded) await cancel();
  if (remark && !signal) say(remark);
  process.exitCode = signal ? exitCodeOf(signal) : exitCode;
}

export function submit(typed: readonly string[], options: SubmitOptions): Promise<void> {
  const argv = commandOf(typed, options);
  const isAttended = options.interactive ?? options.tty;
  return withSession(options, async (session) => {
    // From here on, Ctrl-C must not leave a job or a Secret that nobody knows of. A shell is no use without its terminal.
    const interrupted = interruption(["SIGINT", "SIGTERM", ...(isAttended ? ["SIGHUP" as const] : [])]);
    const submission = await createJobs(session, argv, options);
    if (options.wait ?? isAttended) return waitFor(session, submission, options, interrupted);
    console.log(submission.name);
    await warnIfStuck(session, submission);
  });
}
