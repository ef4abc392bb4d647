/** Small pieces that every view uses. */
import type { ComponentChildren, VNode } from "preact";
import { formatAge, formatWait } from "../src/api/duration.ts";
import type { JobLine } from "../src/ui/contract.ts";
import { nowMs } from "./server.ts";

const COLOURS = 8;

export type Palette = (queue: string | undefined) => string;

/** By a queue's place in the summary. */
export const colourNameAt = (place: number): string => (place < 0 ? "other" : `queue-${place % COLOURS}`);
export const colourAt = (place: number): string => `var(--${colourNameAt(place)})`;

export function paletteOf(queues: readonly string[]): Palette {
  const places = new Map(queues.map((queue, i) => [queue, i]));
  return (queue) => colourAt(places.get(queue ?? "") ?? -1);
}

export { counted } from "../src/api/wording.ts";

const FIGURES = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
export const figure = (value: number): string => FIGURES.format(value);
export const percent = (fraction: number): string => `${(100 * Math.min(Math.max(fraction || 0, 0), 1)).toFixed(2)}%`;
export const since = (timeMs: number): string => formatAge(Math.max(0, nowMs() - timeMs));
const until = (timeMs: number): string => formatWait(timeMs - nowMs());
export const jobHref = (id: string): string => `#/job/${encodeURIComponent(id)}`;

export function timing({ state, startMs, endMs }: JobLine): string {
  if (state === "Waiting") return startMs ? `starts ${until(startMs)}` : "";
  if (state === "Completed" || state === "Failed") return endMs ? `ended ${since(endMs)} ago` : "";
  if (endMs && endMs > nowMs()) return `ends ${until(endMs)}`;
  return startMs ? `up for ${since(startMs)}` : "";
}

export function StateBadge({ line }: { readonly line: JobLine }): VNode {
  const state = line.isHeld ? "Held" : line.isBlocked ? "Blocked" : line.state;
  return <span class={`badge ${state}`}>{state}</span>;
}

export function QueueName({ name, palette }: { readonly name: string; readonly palette: Palette }): VNode {
  return (
    <span class="queue-name" title={name}>
      <i class="swatch" style={{ background: palette(name) }} />
      {name}
    </span>
  );
}

interface SearchProps {
  readonly label: string;
  readonly hint: string;
  readonly value: string;
  readonly onChange: (text: string) => void;
}

export function Search({ label, hint, value, onChange }: SearchProps): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={hint}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
      onKeyDown={({ key, currentTarget }) => key === "Escape" && value === "" && currentTarget.blur()}
    />
  );
}

interface CardProps {
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({
  title,
  command,
  children,
}: {
  readonly title: string;
  readonly command?: string;
  readonly children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {command && <code>{command}</code>}
    </div>
  );
}

/** It scrolls sideways on a narrow screen, so the keyboard must be able to reach it. */
export function Table({
  head,
  class: kind,
  children,
}: {
  readonly head: readonly string[];
  readonly class?: string;
  readonly children: ComponentChildren;
}): VNode {
  return (
    <div class="table" tabIndex={0}>
      <table class={kind}>
        <thead>
          <tr>
            {head.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
