import { setTimeout as pause } from "node:timers/promises";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { hasEnded } from "../../model/queue-rows.ts";
import { Failure } from "../exit-codes.ts";
import { findWorkload, readAround } from "../named-workload.ts";
import { labelOf, printLog } from "../pod-output.ts";
import { type ClientOptions, type Session, withSession } from "../session.ts";
import { say } from "../terminal.ts";

interface LogsOptions extends ClientOptions {
  readonly follow?: boolean;
  readonly tail?: number;
  readonly container?: string;
  readonly previous?: boolean;
}

const POLL_MS = 500;
const hasStarted = (pod: Pod): boolean => isPodFinished(pod) || pod.status?.phase === "Running";

/** With `follow`, it waits until they have started. */
async function podsOf(session: Session, reference: string, { follow, container }: LogsOptions): Promise<Pod[]> {
  for (let told = ""; ; await pause(POLL_MS)) {
    const { row: found, members } = await findWorkload(session, await readAround(session, reference), reference);
    // An init container has a log while its pod is still pending.
    const started = members.filter((pod) => (container ? pod.spec.nodeName : hasStarted(pod)));
    if (started.length > 0 && (!follow || hasEnded(found) || started.length >= Math.max(members.length, found.pods)))
      return started;
    if (hasEnded(found))
      throw new Failure("notFound", `${reference} has ended, and its pods have gone with their logs`);
    const state = `${reference} has not started${found.reason && `: ${found.reason}`}`;
    if (!follow) throw new Failure("refused", `${state}; --follow waits for it`);
    if (state !== told) say((told = state));
  }
}

export function logs(reference: string, options: LogsOptions): Promise<void> {
  return withSession(options, async (session) => {
    const members = await podsOf(session, reference, options);
    const { follow, tail: tailLines, previous } = options;
    const print = (pod: Pod): Promise<void> => {
      const container = options.container ?? pod.spec.containers[0]?.name;
      const log = session.cluster.logs({ name: "", ...pod.metadata }, { container, follow, tailLines, previous });
      const end = pod.status?.containerStatuses?.find(({ name }) => name === container)?.state?.terminated;
      if (end?.message) say(`${pod.metadata.name}: ${end.message}`);
      return printLog(log, members.length > 1 ? labelOf(pod) : undefined);
    };
    if (follow) await Promise.all(members.map(print));
    else for (const pod of members) await print(pod);
  });
}
