import { setTimeout as pause } from "node:timers/promises";
import { REASON_ANNOTATION } from "../../api/berth/names.ts";
import { jobs } from "../../api/resources.ts";
import { isLasting } from "../../model/queue-rows.ts";
import type { Session } from "../session.ts";
import { say } from "../terminal.ts";
import type { Submission } from "./create.ts";

/** A busy scheduler puts reasons off, and a loop of submissions must not wait for it. */
const PATIENCE_MS = 400;
const POLL_MS = 15;

/** Tells one who will not wait for a job that it would wait for ever. It stays queued, since nodes and quota may change. */
export async function warnIfStuck({ cluster }: Session, { name, jobs: [first] }: Submission): Promise<void> {
  for (const untilMs = Date.now() + PATIENCE_MS; first && Date.now() < untilMs; await pause(POLL_MS)) {
    // The job has been made, so nothing here may fail the command.
    const job = await cluster.get(jobs, first.metadata).catch(() => undefined);
    if (!job?.spec.suspend) return;
    const reason = job.metadata.annotations?.[REASON_ANNOTATION];
    if (reason === undefined) continue;
    if (isLasting(reason)) say(`warning: ${name} is queued, but cannot start as things are: ${reason}`);
    return;
  }
}
