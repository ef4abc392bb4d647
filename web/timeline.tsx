import type { VNode } from "preact";
import { formatAge } from "../src/api/duration.ts";
import type { JobLine } from "../src/ui/contract.ts";
import { Card, counted, jobHref, type Palette, percent, timing } from "./parts.tsx";
import { nowMs } from "./server.ts";

const TICK_SECONDS = [5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 604_800];
const MOST_TICKS = 6;
/** What has been gets at most this much of the room of what is to come. */
const PAST_SHARE = 0.35;

export function Timeline({ lines, palette }: { readonly lines: readonly JobLine[]; readonly palette: Palette }): VNode {
  const now = nowMs();
  const aheadMs =
    1.05 * Math.max(10_000, ...lines.map(({ startMs = now, endMs = startMs + (startMs - now) / 4 }) => endMs - now));
  const pastMs = Math.max(...lines.map(({ startMs = now }) => now - startMs));
  const fromMs = now - Math.min(Math.max(pastMs, aheadMs / 16), aheadMs * PAST_SHARE);
  const at = (timeMs: number): number => Math.max(0, (timeMs - fromMs) / (now + aheadMs - fromMs));
  const tickMs = 1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 * MOST_TICKS > aheadMs) ?? aheadMs / 4000);
  const ticks = Array.from({ length: Math.ceil((0.85 * aheadMs) / tickMs) }, (_, i) => i * tickMs);
  const legend = (
    <p class="legend">
      <span>
        <i class="swatch used" />
        running
      </span>
      <span>
        <i class="swatch reserved" />
        reservation
      </span>
      <span>
        <i class="swatch expected" />
        expected
      </span>
    </p>
  );
  return (
    <Card title="Timeline" aside={legend}>
      <div class="timeline">
        <div class="axis" aria-hidden="true">
          {ticks.map((ms) => (
            <span key={ms} style={{ left: percent(at(now + ms)) }}>
              {ms ? `+${formatAge(ms)}` : "now"}
            </span>
          ))}
        </div>
        {lines.map((line) => {
          const { id, name, queue, gpus, state, isReserved, isBackfill, startMs = now, endMs = 0 } = line;
          const isOpen = endMs <= now;
          const kind = isReserved ? "reserved" : state === "Waiting" ? "expected" : "used";
          const note = isReserved
            ? line.startMs
              ? "reservation"
              : "reservation, start unknown"
            : isBackfill && "backfill";
          const span = {
            left: percent(at(startMs)),
            right: percent(isOpen ? 0 : 1 - at(endMs)),
            "--tint": palette(queue),
          };
          return (
            <a key={id} class="lane" href={jobHref(id)} title={`${queue}: ${timing(line)}`}>
              <span class="label">
                <b>{name}</b>{" "}
                <small class="soft">{[gpus > 0 && counted(gpus, "GPU"), note].filter(Boolean).join(" · ")}</small>
              </span>
              <span class="track">
                <span class={`bar ${kind} ${isOpen ? "open" : ""}`} style={span} />
              </span>
            </a>
          );
        })}
      </div>
    </Card>
  );
}
