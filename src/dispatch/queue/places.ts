import { type QueueReport, queueReports, type ReportedPlace } from "../../api/berth/queue-report.ts";
import { ApiError } from "../../api/errors.ts";
import type { Cluster } from "../../client/cluster.ts";
import { ticketOf } from "./report.ts";
import { type QueueItem, type QueueRow, rowAt } from "../../model/queue-rows.ts";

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

export type PlaceFinder = (row: Pick<QueueRow, "id" | "state">) => ReportedPlace | undefined;

const allPlacesIn = (reports: Iterable<QueueReport>): ReportedPlace[] =>
  [...reports].flatMap(({ places = [] }) => places);

export function placesIn(reports: Iterable<QueueReport>, ticketFor = ticketOf): PlaceFinder {
  const byTicket = new Map(allPlacesIn(reports).map((place) => [place.ticket, place]));
  return ({ id, state }) => (state === "Waiting" ? byTicket.get(ticketFor(id)) : undefined);
}

/** The nodes on which room is being gathered for the first workload that does not fit. */
export function reservedNodesIn(reports: Iterable<QueueReport>): Set<string> {
  const nodes = new Set<string>();
  for (const { places = [] } of reports) for (const place of places) place.nodes?.forEach((name) => nodes.add(name));
  return nodes;
}

/** Of items in queue order, those that wait are put in the scheduler's, with those that have no place last. */
export function inPlaceOrder(items: readonly QueueItem[], placeOf: PlaceFinder): QueueItem[] {
  const placed: { readonly item: QueueItem; readonly position: number }[] = [];
  const others = items.filter((item) => {
    const place = placeOf(item.row);
    if (place) placed.push({ item, position: place.position });
    return !place;
  });
  const underWay = items.findIndex(({ row }) => row.state === "Waiting");
  const first = placed.sort((a, b) => a.position - b.position).map(({ item }) => item);
  return others.slice(0, underWay).concat(first, others.slice(underWay));
}

export function placeRows(items: readonly QueueItem[], placeOf: PlaceFinder, nowMs: number): PlacedRow[] {
  return inPlaceOrder(items, placeOf).map((item) => {
    const { position = null, start = null } = placeOf(item.row) ?? {};
    return Object.assign(rowAt(item, nowMs), { position, expectedStart: start });
  });
}
