import { hasEnded, type QueueRow } from "../model/queue-rows.ts";
import type { JobLine, QueueView } from "./contract.ts";
import type { Scene } from "./scene.ts";

/** The page asks for the part of the queue around what it shows. */
const WINDOW_LINES = 200;
const TIMELINE_RUNNING = 7;
const TIMELINE_BACKFILL = 2;
const TIMELINE_WAITING = 5;

const isUnderWay = ({ state }: QueueRow): boolean => state === "Running" || state === "Starting";
const isWaiting = ({ state }: QueueRow): boolean => state === "Waiting";
const FILTERS = new Map([
  ["running", isUnderWay],
  ["waiting", isWaiting],
  ["ended", hasEnded],
]);

/** The largest that run, some that have backfilled, and the next to start. */
function timelineOf(scene: Scene): JobLine[] {
  const running = scene
    .rows()
    .filter(isUnderWay)
    .map(scene.lineOf)
    .sort((a, b) => b.gpus - a.gpus);
  const backfill = running.slice(TIMELINE_RUNNING).filter(({ isBackfill }) => isBackfill);
  const shown = [...running.slice(0, TIMELINE_RUNNING), ...backfill.slice(0, TIMELINE_BACKFILL)];
  const next = scene.rows().filter(isWaiting).slice(0, TIMELINE_WAITING).map(scene.lineOf);
  return [
    ...shown.sort((a, b) => (a.endMs ?? Number.MAX_VALUE) - (b.endMs ?? Number.MAX_VALUE)),
    ...next.filter(({ startMs, isReserved }) => startMs !== undefined || isReserved),
  ];
}

export function queueViewOf(scene: Scene, query: URLSearchParams): QueueView {
  const text = (query.get("search") ?? "").trim().toLowerCase();
  const isInState = FILTERS.get(query.get("state") ?? "") ?? (() => true);
  const mentions = ({ namespace, name, queue }: QueueRow): boolean =>
    `${namespace}/${name} ${queue}`.toLowerCase().includes(text);
  const rows = scene.rows().filter((row) => isInState(row) && (text === "" || mentions(row)));
  if (isInState === hasEnded) rows.sort((a, b) => a.ageMs - b.ageMs);
  const offset = Math.max(0, Math.min(Math.trunc(Number(query.get("offset"))) || 0, rows.length - WINDOW_LINES));
  const lines = rows.slice(offset, offset + WINDOW_LINES).map(scene.lineOf);
  return { total: rows.length, offset, lines, timeline: timelineOf(scene) };
}
