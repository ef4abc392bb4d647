import { type QueueReport, queueReports, type ReportedPlace } from "../../api/berth/queue-report.ts";
import { ApiError } from "../../api/errors.ts";
import type { Cluster } from "../../client/cluster.ts";
import { ticketOf } from "./report.ts";
import type { QueueRow } from "../../model/queue-rows.ts";

/** A row with what only the scheduler knows of it. Each is null unless it waits and that is known. */
export interface PlacedRow extends QueueRow {
  readonly position: number | null;
  readonly expectedStart: string | null;
}

/** A text instead says why they cannot be read. */
export async function readReports(cluster: Cluster): Promise<readonly QueueReport[] | string> {
  try {
    return (await cluster.list(queueReports)).items;
  } catch (error) {
    if (!(error instanceof ApiError) || (error.code !== 403 && error.code !== 404)) throw error;
    return error.code === 403
      ? "you may not list queuereports.berth.dev"
      : "the cluster has no QueueReport definition; `berth install --crds` prints it";
  }
}

export type PlaceFinder = (row: QueueRow) => ReportedPlace | undefined;

export function placesIn(reports: readonly QueueReport[] | string, ticketFor = ticketOf): PlaceFinder {
  const places = typeof reports === "string" ? [] : reports.flatMap((report) => report.places ?? []);
  const byTicket = new Map(places.map((place) => [place.ticket, place]));
  return ({ id, state }) => (state === "Waiting" ? byTicket.get(ticketFor(id)) : undefined);
}

/** The nodes on which room is being gathered for the first workload that does not fit. */
export function reservedNodesIn(reports: readonly QueueReport[] | string): Set<string> {
  const places = typeof reports === "string" ? [] : reports.flatMap((report) => report.places ?? []);
  return new Set(places.flatMap(({ nodes = [] }) => nodes));
}

/** Those that wait are put in the scheduler's order, with those that have no place last. */
export function placeRows(rows: readonly QueueRow[], placeOf: PlaceFinder): PlacedRow[] {
  const placed = rows.map((row) => {
    const place = placeOf(row);
    return Object.assign({}, row, { position: place?.position ?? null, expectedStart: place?.start ?? null });
  });
  const waiting = placed.filter(({ state }) => state === "Waiting");
  waiting.sort(
    (a, b) => (b.position === null ? 0 : 1) - (a.position === null ? 0 : 1) || (a.position ?? 0) - (b.position ?? 0),
  );
  let next = 0;
  return placed.map((row) => (row.state === "Waiting" ? (waiting[next++] ?? row) : row));
}
