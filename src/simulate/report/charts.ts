/** Charts as inline SVG, which needs no script and prints well. Series take their colours from the page. */

const SERIES_COLOURS = 8;

export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

export interface Series {
  readonly label: string;
  readonly points: readonly (readonly [x: number, y: number])[];
}

export interface BarGroup {
  readonly label: string;
  /** One for each series. */
  readonly values: readonly (number | undefined)[];
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [560, 250, 52, 14, 10, 48];
const [PLOT_WIDTH, PLOT_HEIGHT] = [WIDTH - LEFT - RIGHT, HEIGHT - TOP - BOTTOM];

const classOf = (series: number): string => `s${series % SERIES_COLOURS}`;
const short = (value: number): string => `${Number(value.toPrecision(4))}`;
const largest = (values: readonly number[]): number => values.reduce((most, value) => Math.max(most, value), 0) || 1;

/** Round values, from zero to at least `most`. */
function ticksUpTo(most: number): number[] {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * ([1, 2, 5].find((factor) => most / (factor * power) <= 6) ?? 10);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, i) => i * step);
}

const textAt = (x: number, y: number, anchor: string, text: string): string =>
  `<text x="${short(x)}" y="${short(y)}" text-anchor="${anchor}">${escapeHtml(text)}</text>`;

function frame(
  title: string,
  xLabel: string,
  values: readonly number[],
  draw: (yOf: (value: number) => number) => string[],
): string {
  const ticks = ticksUpTo(largest(values));
  const yOf = (value: number): number => TOP + PLOT_HEIGHT * (1 - value / (ticks.at(-1) ?? 1));
  const grid = ticks.flatMap((tick) => [
    `<path class="grid" d="M${LEFT} ${short(yOf(tick))}h${PLOT_WIDTH}"/>`,
    textAt(LEFT - 6, yOf(tick) + 4, "end", short(tick)),
  ]);
  const parts = [...grid, ...draw(yOf), textAt(LEFT + PLOT_WIDTH / 2, HEIGHT - 4, "middle", xLabel)];
  const svg = `<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${escapeHtml(title)}">${parts.join("")}</svg>`;
  return `<figure><figcaption>${escapeHtml(title)}</figcaption>${svg}</figure>`;
}

export function lineChart(title: string, xLabel: string, series: readonly Series[]): string {
  const points = series.flatMap((each) => each.points);
  const [xMost, values] = [largest(points.map(([x]) => x)), points.map(([, y]) => y)];
  const xOf = (x: number): number => LEFT + (PLOT_WIDTH * x) / xMost;
  const ticks = ticksUpTo(xMost).filter((tick) => tick <= xMost);
  return frame(title, xLabel, values, (yOf) => {
    const lines = series.map(({ label, points: own }, i) => {
      const path = own.map(([x, y]) => `${short(xOf(x))},${short(yOf(y))}`).join(" ");
      return `<polyline class="${classOf(i)}" points="${path}"><title>${escapeHtml(label)}</title></polyline>`;
    });
    // The first series is drawn last, on top.
    return [...ticks.map((tick) => textAt(xOf(tick), HEIGHT - BOTTOM + 16, "middle", short(tick))), ...lines.reverse()];
  });
}

export function barChart(
  title: string,
  xLabel: string,
  labels: readonly string[],
  groups: readonly BarGroup[],
): string {
  const groupWidth = PLOT_WIDTH / groups.length;
  const barWidth = (groupWidth * 0.8) / labels.length;
  // Many names take turns on two lines.
  const lines = groups.length > 8 ? 2 : 1;
  const mostLetters = Math.floor((lines * groupWidth) / 7.5);
  const values = groups.flatMap((group) => group.values.map((value) => value ?? 0));
  return frame(title, xLabel, values, (yOf) =>
    groups.flatMap(({ label, values: own }, place) => {
      const left = LEFT + groupWidth * place;
      const bars = own.map((value = 0, i) => {
        const [x, y, height] = [left + groupWidth * 0.1 + barWidth * i, yOf(value), yOf(0) - yOf(value)].map(short);
        const tip = `<title>${escapeHtml(`${label}, ${labels[i]}: ${short(value)}`)}</title>`;
        return `<rect class="${classOf(i)}" x="${x}" y="${y}" width="${short(barWidth)}" height="${height}">${tip}</rect>`;
      });
      const name = label.length > mostLetters ? `${label.slice(0, mostLetters - 1)}…` : label;
      return [...bars, textAt(left + groupWidth / 2, HEIGHT - BOTTOM + 16 + 12 * (place % lines), "middle", name)];
    }),
  );
}

export function legend(labels: readonly string[]): string {
  const items = labels.map((label, i) => `<li><i class="${classOf(i)}"></i>${escapeHtml(label)}</li>`);
  return `<ul class="legend">${items.join("")}</ul>`;
}
