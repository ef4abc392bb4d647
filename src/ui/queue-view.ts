import { createdMsOf, hasEnded, type QueueItem } from "../model/queue-rows.ts";
import type { JobLine, QueueView } from "./contract.ts";
import type { Scene } from "./scene.ts";

/** The page asks for the part of the queue around what it shows. */
const WINDOW_LINES = 200;
const TIMELINE_RUNNING = 7;
const TIMELINE_BACKFILL = 2;
const TIMELINE_WAITING = 5;

type Row = QueueItem["row"];

const isUnderWay = ({ state }: Row): boolean => state === "Running" || state === "Starting";
const isWaiting = ({ state }: Row): boolean => state === "Waiting";
const FILTERS = new Map([
  ["running", isUnderWay],
  ["waiting", isWaiting],
  ["ended", hasEnded],
]);

/** The largest that run, the newest that have backfilled, and the next to start. */
function timelineOf({ items, lineOf, summary: { jobs } }: Scene): JobLine[] {
  const underWay = jobs.Running + jobs.Starting;
  const running = items()
    .slice(0, underWay)
    .sort((a, b) => b.row.gpus - a.row.gpus);
  const newest = running.splice(TIMELINE_RUNNING).sort((a, b) => b.workload.arrivalMs - a.workload.arrivalMs);
  const backfill = newest
    .slice(0, TIMELINE_BACKFILL)
    .map(lineOf)
    .filter(({ isBackfill }) => isBackfill);
  const next = items()
    .slice(underWay, underWay + Math.min(jobs.Waiting, TIMELINE_WAITING))
    .map(lineOf);
  return [
    ...[...running.map(lineOf), ...backfill].sort(
      (a, b) => (a.endMs ?? Number.MAX_VALUE) - (b.endMs ?? Number.MAX_VALUE),
    ),
    ...next.filter(({ startMs, isReserved }) => startMs !== undefined || isReserved),
  ];
}

function matchesOf(items: readonly QueueItem[], query: URLSearchParams): readonly QueueItem[] {
  const text = (query.get("search") ?? "").trim().toLowerCase();
  const isInState = FILTERS.get(query.get("state") ?? "");
  const mentions = ({ namespace, name, queue, kind }: Row): boolean =>
    `${namespace}/${name} ${queue} ${kind}`.toLowerCase().includes(text);
  if (!isInState && !text) return items;
  const matches = items.filter(({ row }) => (isInState?.(row) ?? true) && (text === "" || mentions(row)));
  if (isInState !== hasEnded) return matches;
  const dated = matches.map((item) => ({ item, createdMs: createdMsOf(item.object) }));
  return dated.sort((a, b) => b.createdMs - a.createdMs).map(({ item }) => item);
}

export function queueViewOf(scene: Scene, query: URLSearchParams): QueueView {
  const items = matchesOf(scene.items(), query);
  const offset = Math.max(0, Math.min(Math.trunc(Number(query.get("offset"))) || 0, items.length - WINDOW_LINES));
  const lines = items.slice(offset, offset + WINDOW_LINES).map(scene.lineOf);
  return { total: items.length, offset, lines, timeline: timelineOf(scene) };
}
