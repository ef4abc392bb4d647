import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { JobLine, QueueView, Summary } from "../src/ui/contract.ts";
import { Card, Empty, figure, jobHref, type Palette, QueueName, Search, since, StateBadge, timing } from "./parts.tsx";
import { useLive } from "./server.ts";
import { Shell } from "./shell.tsx";
import { Timeline } from "./timeline.tsx";

/** As in the style sheet. */
const LINE_PX = 40;
/** The server's window moves in steps of this many lines, and starts a step above what is seen. */
const STEP_LINES = 50;
const DRAWN_LINES = 54;
const DRAWN_ABOVE = 12;
const COLUMNS = ["#", "Name", "State", "Queue", "GPUs", "Pods", "Priority", "Age", "When", "Reason"];

const countsOf = ({ jobs }: Summary): [string, number][] => [
  ["All", Object.values(jobs).reduce((a, b) => a + b)],
  ["Running", jobs.Running + jobs.Starting],
  ["Waiting", jobs.Waiting],
  ["Ended", jobs.Completed + jobs.Failed],
];

interface LineProps {
  readonly line: JobLine;
  readonly index: number;
  readonly palette: Palette;
}

/** Scrolling draws only the rows that come into sight. */
function Line(props: LineProps): VNode {
  const { line, index, palette } = props;
  return useMemo(
    () => drawLine(props),
    [JSON.stringify(line), index, palette(line.queue), since(line.createdMs), timing(line)],
  );
}

function drawLine({ line, index, palette }: LineProps): VNode {
  const { id, namespace, name, queue, gpus, pods, priority, position, createdMs, isReserved, isBackfill } = line;
  const reason = line.reason || (isBackfill ? "backfill: it passed the reservation without delaying it" : "");
  const cells = [
    position,
    <a href={jobHref(id)} title={`${namespace}/${name}`}>
      {name}
      {namespace !== "default" && <span class="soft"> in {namespace}</span>}
    </a>,
    <StateBadge line={line} />,
    <QueueName name={queue} palette={palette} />,
    gpus,
    pods,
    priority,
    since(createdMs),
    timing(line),
    <span title={reason}>
      {isReserved && <i class="swatch reserved" title="It holds the reservation" />}
      {reason.replace(/^Insufficient (\S+\/)?/, "")}
    </span>,
  ];
  return (
    <div class="line" role="row" aria-rowindex={index + 2} style={{ top: `${index * LINE_PX}px` }}>
      {cells.map((cell, i) => (
        <span key={i} role="cell">
          {cell}
        </span>
      ))}
    </div>
  );
}

export function QueuePage(): VNode {
  const [filter, setFilter] = useState({ state: "all", search: "" });
  const [first, setFirst] = useState(0);
  const scroller = useRef<HTMLDivElement>(null);
  const offset = Math.max(0, Math.floor(first / STEP_LINES) - 1) * STEP_LINES;
  const live = useLive<QueueView>("queue", { ...filter, offset: `${offset}` });
  const narrow = (change: Partial<typeof filter>): void => {
    setFilter({ ...filter, ...change });
    setFirst(0);
    scroller.current?.scrollTo({ top: 0 });
  };

  function controlsFor(summary: Summary): VNode {
    return (
      <>
        <div class="choices">
          {countsOf(summary).map(([name, count]) => (
            <button
              key={name}
              aria-pressed={filter.state === name.toLowerCase()}
              onClick={() => narrow({ state: name.toLowerCase() })}
            >
              {name} <span class="soft">{figure(count)}</span>
            </button>
          ))}
        </div>
        <Search
          label="Find jobs"
          hint="Name, queue or kind"
          value={filter.search}
          onChange={(search) => narrow({ search })}
        />
      </>
    );
  }

  function tableOf({ total, offset: start, lines }: QueueView, palette: Palette): VNode {
    const skipped = Math.max(0, first - start);
    return (
      <div
        class="lines"
        role="table"
        aria-label="Jobs"
        aria-rowcount={total + 1}
        tabIndex={0}
        ref={scroller}
        onScroll={(e) => setFirst(Math.max(0, Math.floor(e.currentTarget.scrollTop / LINE_PX) - DRAWN_ABOVE))}
      >
        <div class="line head" role="row">
          {COLUMNS.map((name) => (
            <span key={name} role="columnheader">
              {name}
            </span>
          ))}
        </div>
        <div role="rowgroup" style={{ height: `${total * LINE_PX}px` }}>
          {lines.slice(skipped, skipped + DRAWN_LINES).map((line, i) => (
            <Line key={line.id} line={line} index={start + skipped + i} palette={palette} />
          ))}
        </div>
      </div>
    );
  }

  return (
    <Shell tab="Queue" live={live}>
      {(view, palette, summary) =>
        Object.values(summary.jobs).every((count) => count === 0) ? (
          <Empty title="The queue is empty" command="berth submit --wait -- echo hello">
            Jobs appear here as they arrive. Try:
          </Empty>
        ) : (
          <>
            {view.timeline.length > 0 && <Timeline lines={view.timeline} palette={palette} />}
            <Card title="Jobs" aside={controlsFor(summary)}>
              {view.total > 0 ? tableOf(view, palette) : <Empty title="No job matches" />}
            </Card>
          </>
        )
      }
    </Shell>
  );
}
