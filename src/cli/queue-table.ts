import { formatAge } from "../api/duration.ts";
import type { QueueRow } from "../model/queue-rows.ts";
import { formatTable } from "./terminal.ts";

export const hasEnded = ({ state }: Pick<QueueRow, "state">): boolean => state === "Completed" || state === "Failed";

export function queueTable(rows: readonly QueueRow[]): string[] {
  const skipped = rows.every(({ namespace }) => namespace === "default") ? 1 : 0;
  const header = ["NAMESPACE", "NAME", "KIND", "QUEUE", "PRIORITY", "PODS", "GPUS", "STATE", "AGE", "REASON"];
  const cells = rows.map(({ namespace, name, kind, queue, priority, pods, gpus, state, ageMs, reason }) =>
    [namespace, name, kind, queue, priority, pods, gpus, state, formatAge(ageMs), reason].map(String),
  );
  return formatTable([header, ...cells].map((row) => row.slice(skipped)));
}
