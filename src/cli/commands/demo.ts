import { setTimeout as pause } from "node:timers/promises";
import { jobs, priorityClasses } from "../../api/resources.ts";
import { fleetFromShortForm } from "../../model/fleet.ts";
import { hasEnded, type QueueItem } from "../../model/queue-rows.ts";
import { installFleet } from "../../node/simulated/fleet.ts";
import { linkTo } from "../../ui/links.ts";
import { startControlPlane } from "../control-plane.ts";
import { openOwnPage } from "../dashboard.ts";
import { type Gang, jobOf, keepBusy } from "../demo-load.ts";
import { STATE_COLOURS } from "../queue-table.ts";
import { interruption } from "../signals.ts";
import { coloured, formatTable, redrawer, reportError } from "../terminal.ts";
import { readQueue } from "../workloads.ts";

const FLEET = "8xa100-8";
const FLEET_GPUS = 64;
const URGENT = "urgent";
const FRAME_MS = 100;
const PATIENCE_MS = 60_000;

const GANGS: readonly Gang[] = [
  ["pretrain", 4, 8, 3],
  ["finetune-a", 2, 8, 2],
  ["sweep", 12, 1, 1.5],
  ["notebook", 1, 1, 4],
  ["pretrain-large", 8, 8, 2.5],
  ["finetune-b", 4, 4, 2],
  ["rl-rollouts", 10, 2, 2],
  ["embeddings", 6, 1, 1],
  ["distill", 3, 8, 1.5],
  ["ablation", 8, 2, 1.5],
];
/** Arrives once the fleet is full, and goes to the head of the queue. */
const LATECOMER: Gang = ["urgent-eval", 4, 4, 1];

const NEXT_STEPS = `
Next, with this machine as the node (from a clone, write npx berth):
  berth up                            start the server
  berth submit --wait -- echo hello   run a command through the queue
  berth queue                         see what runs, what waits, and why
  berth up --simulate 64xa100-8       also add 512 simulated GPUs, for kubectl`;

type View = (rows: readonly QueueItem["row"][], elapsed: string) => void;

/** Redraws one frame in place. */
function terminalView(): View {
  const redraw = redrawer();
  return (rows, elapsed) => {
    const busy = rows.reduce((sum, { state, gpus }) => sum + (state === "Running" ? gpus : 0), 0);
    const bar = "█".repeat(Math.ceil(busy / 2)).padEnd(FLEET_GPUS / 2, "░");
    const cells = rows.map(({ name, pods, gpus, state, reason }) => [name, `${pods}`, `${gpus}`, state, reason]);
    const table = formatTable([["NAME", "PODS", "GPUS", "STATE", "REASON"], ...cells]);
    const lines = [`${elapsed}  ${bar}  ${busy} of ${FLEET_GPUS} GPUs busy`, ...table];
    redraw(lines, (line, i) => {
      const row = rows[i - 2];
      return row ? coloured(STATE_COLOURS[row.state], line) : line;
    });
  };
}

/** Prints a line for each change of state. */
function pipeView(): View {
  const told = new Map<string, string>();
  return (rows, elapsed) => {
    for (const { name, pods, gpus, state, reason } of rows) {
      if (told.get(name) === state || state === "Starting" || (state === "Waiting" && !reason)) continue;
      told.set(name, state);
      const size = `${pods} x ${gpus / pods} GPU`;
      console.log(`${elapsed}  ${name.padEnd(14)}  ${size.padStart(10)}  ${state}${reason && `: ${reason}`}`);
    }
  };
}

export async function demo(): Promise<void> {
  const plane = await startControlPlane({
    dataDir: undefined,
    port: 0,
    controllers: "*",
    hostNode: false,
    reportError,
  });
  const { cluster } = plane;
  try {
    await installFleet(plane.runtime, fleetFromShortForm(FLEET));
    await cluster.create(priorityClasses, { metadata: { name: URGENT }, value: 100, preemptionPolicy: "Never" });
    console.log(`${GANGS.length + 1} gangs share a simulated fleet, ${FLEET}. Each starts whole or not at all.`);
    const page = await openOwnPage(plane, "demo");
    console.log(`Watch it at ${linkTo(page, Date.now())}\n`);
    const view = process.stdout.isTTY ? terminalView() : pipeView();
    const startMs = Date.now();
    for (const gang of GANGS) await cluster.create(jobs, jobOf(gang, "default"));
    for (let frame = 0; ; frame++) {
      if (frame === 1000 / FRAME_MS) await cluster.create(jobs, jobOf(LATECOMER, "default", URGENT));
      const { items } = await readQueue({ cluster, namespace: undefined, isEmbedded: true });
      const rows = items.map(({ row }) => row);
      const elapsedMs = Date.now() - startMs;
      view(rows, `${(elapsedMs / 1000).toFixed(1).padStart(4)}s`);
      if (rows.length > GANGS.length && rows.every(hasEnded)) break;
      if (elapsedMs > PATIENCE_MS) throw new Error("the queue did not drain");
      await pause(FRAME_MS);
    }
    console.log(`\nThe queue has drained.\n${NEXT_STEPS}`);
    if (!process.stdout.isTTY || !process.stdin.isTTY) return;
    console.log(`\nThe page stays up, with three teams' jobs to watch, until Ctrl-C:\n  ${linkTo(page, Date.now())}`);
    const stopping = new AbortController();
    void interruption().then(() => stopping.abort());
    await keepBusy(plane.runtime, GANGS, stopping.signal);
  } finally {
    await plane.stop();
  }
}
