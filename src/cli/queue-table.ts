import { formatAge, formatWait } from "../api/duration.ts";
import type { QueueRow } from "../model/queue-rows.ts";
import type { PlacedRow } from "../dispatch/queue/places.ts";
import { formatTable } from "./terminal.ts";

export const STATE_COLOURS = {
  Running: "green",
  Starting: "cyan",
  Waiting: "yellow",
  Completed: "dim",
  Failed: "red",
} as const;

export const formatStart = (time: string): string => formatWait(Date.parse(time) - Date.now());

export function queueTable(rows: readonly (QueueRow & Partial<PlacedRow>)[]): string[] {
  const skipped = rows.every(({ namespace }) => namespace === "default") ? 1 : 0;
  const hasPlaces = rows.some(({ position }) => position);
  const header = ["NAMESPACE", "NAME", "KIND", "QUEUE", "PRIORITY", "PODS", "GPUS", "STATE", "AGE"];
  const cells = rows.map(
    ({ namespace, name, kind, queue, priority, pods, gpus, state, ageMs, reason, position, expectedStart }) => {
      const place = hasPlaces
        ? [position ?? "", expectedStart ? formatStart(expectedStart) : position ? "unknown" : ""]
        : [];
      return [namespace, name, kind, queue, priority, pods, gpus, state, formatAge(ageMs), ...place, reason].map(
        String,
      );
    },
  );
  return formatTable(
    [[...header, ...(hasPlaces ? ["POSITION", "START"] : []), "REASON"], ...cells].map((row) => row.slice(skipped)),
  );
}
