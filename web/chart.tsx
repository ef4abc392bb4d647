/** GPUs in use over time, stacked by queue. The legend gives the figures at the pointer, or else now. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatAge } from "../src/api/duration.ts";
import type { History } from "../src/ui/contract.ts";
import { figure, type Palette, QueueName } from "./parts.tsx";

const QUARTERS = [1, 0.75, 0.5, 0.25, 0];
const ROUND_FACTORS = [1, 2, 2.5, 4, 5, 8, 10];
const MOST_IN_LEGEND = 8;

/** Its quarters are round, whole numbers. */
function ceilingFor(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, peak / 4)));
  const quarters = ROUND_FACTORS.map((factor) => factor * power).filter(Number.isInteger);
  return 4 * (quarters.find((quarter) => 4 * quarter >= peak) ?? peak);
}

export function Chart({ history, palette }: { readonly history: History; readonly palette: Palette }): VNode {
  const { fromMs, toMs, series } = history;
  const [pointed, setPointed] = useState<number>();
  let tops: readonly number[] = [];
  const layers = series.map(({ queue, gpus }) => ({
    queue,
    tops: (tops = gpus.map((value, i) => value + (tops[i] ?? 0))),
  }));
  const [steps, peak] = [tops.length, Math.max(...tops)];
  const [ceiling, step] = [ceilingFor(peak), pointed ?? steps - 1];
  const ago = (part: number): string => (part ? `${formatAge(part * (toMs - fromMs))} ago` : "now");
  const outline = (values: readonly number[]): string =>
    `M0 ${ceiling}${values.map((value) => `V${ceiling - value}h1`).join("")}V${ceiling}z`;
  const point = (clientX: number, { left, width }: DOMRect): void =>
    setPointed(Math.max(0, Math.min(steps - 1, Math.floor((steps * (clientX - left)) / width))));
  return (
    <>
      <p class="legend">
        {series.slice(0, MOST_IN_LEGEND).map(({ queue, gpus }) => (
          <span key={queue}>
            <QueueName name={queue} palette={palette} /> <b>{figure(gpus[step] ?? 0)}</b>
          </span>
        ))}
        <span>{ago((steps - 1 - step) / steps)}; a share or partition counts as one</span>
      </p>
      <div class="chart">
        <div class="scale">
          {QUARTERS.map((part) => (
            <span key={part}>{figure(part * ceiling)}</span>
          ))}
        </div>
        <svg
          viewBox={`0 0 ${steps} ${ceiling}`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`GPUs in use by queue; at most ${figure(peak)}`}
          onPointerMove={({ clientX, currentTarget }) => point(clientX, currentTarget.getBoundingClientRect())}
          onPointerLeave={() => setPointed(undefined)}
        >
          {QUARTERS.map((part) => (
            <path key={part} class="rule" d={`M0 ${part * ceiling}H${steps}`} />
          ))}
          {layers.toReversed().map(({ queue, tops: values }) => (
            <path key={queue} d={outline(values)} style={{ fill: palette(queue) }}>
              <title>{queue}</title>
            </path>
          ))}
          {pointed !== undefined && <path class="cursor" d={`M${pointed + 0.5} 0V${ceiling}`} />}
        </svg>
        <div class="times">
          {QUARTERS.map((part) => (
            <span key={part}>{ago(part)}</span>
          ))}
        </div>
      </div>
    </>
  );
}
