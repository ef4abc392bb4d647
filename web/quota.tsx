import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { QuotaLine, QuotaView } from "../src/ui/contract.ts";
import { Chart } from "./chart.tsx";
import { Card, Empty, figure, type Palette, percent, QueueName, Table } from "./parts.tsx";
import { useLive } from "./server.ts";
import { Shell } from "./shell.tsx";

const SPANS = { All: 0, "10 min": 600_000, "1 hour": 3_600_000, "24 hours": 86_400_000 };
const COLUMNS = [
  "Queue",
  "GPUs",
  "In use",
  "Guarantee",
  "Borrowed",
  "Limit",
  "Running",
  "Waiting",
  "GPU-hours",
  "Budget",
];

const optional = (value: number | undefined): string => (value === undefined ? "–" : figure(value));

function Row({
  line,
  scale,
  palette,
}: {
  readonly line: QuotaLine;
  readonly scale: number;
  readonly palette: Palette;
}): VNode {
  const { name, depth, used, guarantee, limit, running, waiting, gpuHours, budget, notes } = line;
  const borrowed = guarantee === undefined ? undefined : Math.max(0, used - guarantee);
  return (
    <tr>
      <td style={{ paddingLeft: `${depth * 20}px` }}>
        <QueueName name={name} palette={palette} />
        {notes.map((note) => (
          <small key={note} class="note">
            {note}
          </small>
        ))}
      </td>
      <td class="wide">
        <span class="share" style={{ width: percent((limit ?? scale) / scale), "--tint": palette(name) }}>
          <span class="used" style={{ width: percent((used - (borrowed ?? 0)) / (limit ?? scale)) }} />
          <span class="borrowed" style={{ width: percent((borrowed ?? 0) / (limit ?? scale)) }} />
          {guarantee !== undefined && <span class="mark" style={{ left: percent(guarantee / (limit ?? scale)) }} />}
        </span>
      </td>
      {[used, guarantee, borrowed, limit, running, waiting, gpuHours].map((value, i) => (
        <td key={i}>{optional(value)}</td>
      ))}
      <td class={budget && budget.spentGpuHours >= budget.gpuHours ? "bad" : undefined}>
        {budget ? `${figure(budget.spentGpuHours)} of ${figure(budget.gpuHours)} h` : "–"}
      </td>
    </tr>
  );
}

const SHARE_LEGEND = (
  <p class="legend">
    <span>
      <i class="swatch used" />
      own
    </span>
    <span>
      <i class="swatch borrowed" />
      borrowed
    </span>
    <span>
      <i class="swatch mark" />
      guarantee
    </span>
    <span>
      <i class="swatch idle" />
      up to the limit
    </span>
  </p>
);

export function QuotaPage(): VNode {
  const [spanMs, setSpan] = useState(0);
  const spans = (
    <div class="choices">
      {Object.entries(SPANS).map(([name, ms]) => (
        <button key={name} aria-pressed={ms === spanMs} onClick={() => setSpan(ms)}>
          {name}
        </button>
      ))}
    </div>
  );
  return (
    <Shell tab="Quota" live={useLive<QuotaView>("quota", { spanMs: `${spanMs}` })}>
      {({ lines, history }, palette, { gpus }) => {
        const scale = Math.max(
          1,
          gpus.total,
          ...lines.flatMap(({ used, limit = 0, guarantee = 0 }) => [used, limit, guarantee]),
        );
        return (
          <>
            <Card title="Queues" aside={lines.length > 0 && SHARE_LEGEND}>
              {lines.length > 0 ? (
                <Table head={COLUMNS} class="amounts">
                  {lines.map((line, i) => (
                    <Row key={i} line={line} scale={scale} palette={palette} />
                  ))}
                </Table>
              ) : (
                <Empty title="No queues yet" command="kubectl apply -f examples/queues/teams.yaml">
                  Work goes to the queue “default”, which has no limits. To divide the fleet:
                </Empty>
              )}
            </Card>
            <Card title="GPUs in use over time" aside={spans}>
              {history.series.length > 0 ? (
                <Chart history={history} palette={palette} />
              ) : (
                <Empty title="No GPU work has run in this time" />
              )}
            </Card>
          </>
        );
      }}
    </Shell>
  );
}
