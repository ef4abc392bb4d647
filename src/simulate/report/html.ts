/** One page that loads nothing and runs nothing. */
import { runsOf } from "../measures.ts";
import type { PackPoint } from "../pack.ts";
import { barChart, escapeHtml, legend, lineChart, type Series } from "./charts.ts";
import type { PackResults, ReplayResults, Run } from "./results.ts";
import {
  type Breakdown,
  breakdownRows,
  breakdownsOf,
  notesOn,
  packRows,
  packTitle,
  replayTitle,
  type Rows,
  runRows,
  UNIT_NAMES,
} from "./summary.ts";

const COLOURS = ["#2f7ed8", "#e8702a", "#1a9e77", "#c65fa8", "#b8a000", "#56b4e9", "#8c6bd1", "#888888"];

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 1160px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2rem }
.scroll { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.charts { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)) }
figure { margin: 0 } figcaption { font-weight: 600 } .note { opacity: .75; margin: .2rem 0 }
text { font-size: 11px; fill: currentColor; opacity: .75 } .grid { stroke: #8884 }
polyline { fill: none; stroke: var(--c); stroke-width: 1.4; stroke-linejoin: round } rect { fill: var(--c) }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; list-style: none; padding: 0 }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; background: var(--c) }
${COLOURS.map((colour, i) => `.s${i} { --c: ${colour} }`).join(" ")}
`;

const INTERVALS = 160;
const MOST_BAR_GROUPS = 16;
const SCALES = [
  { name: "days", ms: 86_400_000 },
  { name: "hours", ms: 3_600_000 },
  { name: "minutes", ms: 60_000 },
];
const scaleFor = (mostMs: number): { name: string; ms: number } =>
  SCALES.find(({ ms }) => mostMs >= 3 * ms) ?? { name: "seconds", ms: 1000 };

const note = (text: string): string => `<p class="note">${escapeHtml(text)}</p>`;
const chartGrid = (charts: readonly string[]): string => `<div class="charts">${charts.join("\n")}</div>`;

function table(rows: Rows): string {
  const lines = rows.map((cells, i) => {
    const tag = i === 0 ? "th" : "td";
    return `<tr>${cells.map((cell) => `<${tag}>${escapeHtml(cell)}</${tag}>`).join("")}</tr>`;
  });
  return `<div class="scroll"><table>${lines.join("\n")}</table></div>`;
}

function page(title: string, parts: readonly string[]): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
<h1>${escapeHtml(title)}</h1>
${parts.join("\n")}
</html>
`;
}

/** An amount that is present for a while. */
type Stretch = readonly [fromMs: number, untilMs: number, amount: number];

/** The mean of their sum over each interval. */
function meansOf(stretches: readonly Stretch[], intervalMs: number): number[] {
  const means = Array.from({ length: INTERVALS }, () => 0);
  for (const [fromMs, untilMs, amount] of stretches) {
    const [from, until] = [fromMs / intervalMs, Math.min(untilMs / intervalMs, INTERVALS)];
    for (let i = Math.floor(from); i < until; i++)
      means[i] = (means[i] ?? 0) + amount * (Math.min(until, i + 1) - Math.max(from, i));
  }
  return means;
}

const inUse = ({ outcomes, fleet, measures: { unit } }: Run): Stretch[] =>
  outcomes.flatMap((outcome) =>
    runsOf(outcome).map((run): Stretch => [...run, (100 * outcome.job[unit]) / fleet[unit]]),
  );

const waiting = ({ outcomes }: Run): Stretch[] =>
  outcomes.flatMap((outcome) => {
    const runs = runsOf(outcome);
    return runs.map(([startMs], i): Stretch => [runs[i - 1]?.[1] ?? outcome.submitMs, startMs, 1]);
  });

const scatteredIdle = ({ scattered, fleet }: Run): Stretch[] =>
  scattered.map(([atMs, gpus], i) => [atMs, scattered[i + 1]?.[0] ?? atMs, (100 * gpus) / fleet.gpus]);

function timeCharts(runs: readonly Run[]): string[] {
  const spanMs = Math.max(...runs.map(({ measures }) => measures.makespanSeconds), 1) * 1000;
  const [scale, intervalMs] = [scaleFor(spanMs), spanMs / INTERVALS];
  const chart = (title: string, stretchesOf: (run: Run) => Stretch[]): string => {
    const series = runs.map((run): Series => {
      const means = meansOf(stretchesOf(run), intervalMs);
      return { label: run.label, points: means.map((mean, i) => [((i + 0.5) * intervalMs) / scale.ms, mean]) };
    });
    return lineChart(title, `${scale.name} from the first submission`, series);
  };
  const unit = runs[0]?.measures.unit ?? "gpus";
  return [
    chart(`Utilization, % of ${UNIT_NAMES[unit]}`, inUse),
    chart("Jobs waiting", waiting),
    ...(unit === "gpus" ? [chart("Fragmentation: idle on partly used nodes, % of GPUs", scatteredIdle)] : []),
  ];
}

function waitChart({ name, groups }: Breakdown, labels: readonly string[]): string {
  const jobsIn = ([, byRun]: Breakdown["groups"][number]): number => byRun[0]?.jobs ?? 0;
  const busiest = new Set(groups.toSorted((a, b) => jobsIn(b) - jobsIn(a)).slice(0, MOST_BAR_GROUPS));
  const shown = groups.filter((group) => busiest.has(group));
  const scale = scaleFor(
    1000 * Math.max(...shown.flatMap(([, byRun]) => byRun.map((each) => each?.meanWaitSeconds ?? 0))),
  );
  const bars = shown.map(([label, byRun]) => ({
    label,
    values: byRun.map((waits) => waits && (waits.meanWaitSeconds * 1000) / scale.ms),
  }));
  const axis = shown.length < groups.length ? `${name}: the ${shown.length} with most jobs` : name;
  return barChart(`Mean wait by ${name.split(" ")[0]?.toLowerCase()}, ${scale.name}`, axis, labels, bars);
}

export function replayHtml(results: ReplayResults): string {
  const { runs } = results;
  const [labels, breakdowns] = [runs.map(({ label }) => label), breakdownsOf(runs)];
  return page(replayTitle(results), [
    table(runRows(runs)),
    note("Slowdown is the mean of (wait + run) ÷ run, with a run counted as at least 10 s."),
    ...notesOn(results).map(note),
    legend(labels),
    chartGrid([...timeCharts(runs), ...breakdowns.map((breakdown) => waitChart(breakdown, labels))]),
    breakdowns.length > 0 ? "<h2>Mean wait (and longest)</h2>" : "",
    ...breakdowns.map((breakdown) => table(breakdownRows(breakdown, runs))),
  ]);
}

export function packHtml(results: PackResults): string {
  const labels = results.packings.map(({ seed }) => `seed ${seed}`);
  const chart = (title: string, valueOf: (point: PackPoint) => number): string => {
    const series = results.packings.map(({ curve }, i): Series => {
      return { label: labels[i] ?? "", points: curve.map((point) => [point.offeredPercent, valueOf(point)]) };
    });
    return lineChart(title, "demand offered, % of GPUs", series);
  };
  return page(packTitle(results), [
    table(packRows(results)),
    ...notesOn(results).map(note),
    legend(labels),
    chartGrid([
      chart("Allocated, % of GPUs", ({ allocatedPercent }) => allocatedPercent),
      chart("Fragmentation: idle on partly used nodes, % of GPUs", ({ scatteredPercent }) => scatteredPercent),
    ]),
  ]);
}
