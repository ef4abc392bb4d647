import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { groupBy } from "../src/api/collections.ts";
import { formatAmount } from "../src/model/amounts.ts";
import type { FleetView, GpuUse, NodeRow, Summary } from "../src/ui/contract.ts";
import { Card, counted, Empty, figure, jobHref, type Palette, percent, QueueName, Search } from "./parts.tsx";
import { useLive } from "./server.ts";
import { Shell } from "./shell.tsx";
import { Tiles } from "./tiles.tsx";

/** A larger fleet is drawn without names. */
const MOST_NAMED_NODES = 96;
const MOST_IN_LEGEND = 8;

/** One job's equal parts of a GPU. */
function Use({ alike, palette }: { readonly alike: readonly GpuUse[]; readonly palette: Palette }): VNode {
  const { job, pod, device, fraction = 1 } = alike[0] ?? {};
  return (
    <div title={alike.map((use) => `${use.pod} ${use.device}`).join("\n")}>
      <i class="swatch" style={{ background: palette(job?.queue) }} />
      {job ? <a href={jobHref(job.id)}>{job.name}</a> : pod}{" "}
      {fraction < 1 && (
        <small class="soft">
          {alike.length > 1 ? `${alike.length} × ${figure(fraction * 100)}%` : `${figure(fraction * 100)}% · ${device}`}
        </small>
      )}
    </div>
  );
}

interface DetailsProps {
  readonly node: NodeRow;
  readonly palette: Palette;
  readonly onClose: () => void;
}

function Details({ node, palette, onClose }: DetailsProps): VNode {
  const { name, state, gpus, vacancy, reason } = node;
  return (
    <aside class="details">
      <Card title={name} aside={<button onClick={onClose}>Close</button>}>
        <p class="soft">
          {node.model} · {state} · {counted(node.pods, "pod")}
        </p>
        {(["cpu", "memory"] as const).map((resource) => {
          const { used, total } = node[resource];
          return (
            <div key={resource} class="gauge">
              <span>{resource === "cpu" ? "CPU" : "Memory"}</span>
              <span class="meter">
                <span style={{ width: percent(used / total) }} />
              </span>
              <span class="soft">
                {formatAmount(resource, used)} of {formatAmount(resource, total)}
              </span>
            </div>
          );
        })}
        {reason && (
          <p class="notice">
            Its free GPUs are {vacancy}: {reason}.
          </p>
        )}
        <ol class="uses" start={0}>
          {gpus.map((uses, i) => (
            <li key={i}>
              {uses.length === 0 && (
                <div class="soft">
                  <i class={`swatch ${vacancy}`} />
                  {vacancy}
                </div>
              )}
              {Array.from(
                groupBy(uses, ({ job, pod, fraction }) => `${job?.id ?? pod} ${fraction}`),
                ([key, alike]) => (
                  <Use key={key} alike={alike} palette={palette} />
                ),
              )}
            </li>
          ))}
        </ol>
      </Card>
    </aside>
  );
}

interface MapProps extends Pick<FleetView, "groups" | "queues"> {
  readonly palette: Palette;
  readonly chosenName: string;
  readonly onChoose: (name: string) => void;
}

function FleetMap({ groups, queues, palette, chosenName, onChoose }: MapProps): VNode {
  const isNamed = groups.reduce((sum, { tiles }) => sum + tiles.length, 0) <= MOST_NAMED_NODES;
  // Thousands of cells are looked at again only when a new frame has come.
  return useMemo(
    () => (
      <>
        <p class="legend">
          {queues.slice(0, MOST_IN_LEGEND).map((name) => (
            <QueueName key={name} name={name} palette={palette} />
          ))}
          {queues.length > MOST_IN_LEGEND && <span>and {queues.length - MOST_IN_LEGEND} more</span>}
        </p>
        {groups.map(({ model, tiles }) => (
          <div key={model}>
            <h3>
              {model} <span class="soft">{counted(tiles.length, "node")}</span>
            </h3>
            <Tiles label={model} tiles={tiles} isNamed={isNamed} chosenName={chosenName} onChoose={onChoose} />
          </div>
        ))}
        {groups.length === 0 && <Empty title="No node matches" />}
      </>
    ),
    [groups, chosenName],
  );
}

function NoNodes({ notices }: Summary): VNode {
  if (notices.length > 0)
    return (
      <Empty title="The fleet is not shown">
        It takes the right to list nodes and all pods. <a href="#/queue">See the queue</a>
      </Empty>
    );
  return (
    <Empty title="No nodes yet" command="berth up --simulate 8xa100-8">
      To try Berth without GPUs, add simulated ones:
    </Empty>
  );
}

export function FleetPage(): VNode {
  const [search, setSearch] = useState("");
  const [node, choose] = useState("");
  const close = (): void => {
    document.querySelector<HTMLElement>(".tile[aria-pressed=true]")?.focus();
    choose("");
  };
  const finder = <Search label="Find nodes" hint="Node, job, queue or “idle”" value={search} onChange={setSearch} />;
  return (
    <Shell tab="Fleet" live={useLive<FleetView>("fleet", { search, node })}>
      {({ groups, queues, chosen }, palette, summary) =>
        summary.nodes === 0 ? (
          <NoNodes {...summary} />
        ) : (
          <div class="split" onKeyDown={({ key }) => key === "Escape" && close()}>
            <Card title={counted(summary.nodes, "node")} aside={finder}>
              <FleetMap groups={groups} queues={queues} palette={palette} chosenName={node} onChoose={choose} />
            </Card>
            {node && chosen && <Details node={chosen} palette={palette} onClose={close} />}
          </div>
        )
      }
    </Shell>
  );
}
