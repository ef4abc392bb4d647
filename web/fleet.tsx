import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatAmount } from "../src/model/amounts.ts";
import type { FleetView, GpuUse, NodeRow } from "../src/ui/contract.ts";
import { Card, counted, Empty, figure, jobHref, type Palette, percent, QueueName } from "./parts.tsx";
import { useLive } from "./server.ts";
import { Shell } from "./shell.tsx";

/** A larger fleet is drawn without names. */
const MOST_NAMED_NODES = 96;
const MOST_IN_LEGEND = 8;

const usesOf = (node: NodeRow): GpuUse[] => node.gpus.flat();
const modelOf = ({ model, gpus }: NodeRow): string =>
  model.replaceAll("-", " ") || (gpus.length > 0 ? "Other GPUs" : "No GPUs");

/** A GPU fills from the bottom, with a band for each partition or share. */
function fillOf(uses: readonly GpuUse[], palette: Palette): string | undefined {
  const [first] = uses;
  if (first === undefined || first.fraction === 1) return first && palette(first.job?.queue);
  let filled = 0;
  const bands = uses.map(({ job, fraction }) => {
    const top = percent((filled += fraction));
    return `${palette(job?.queue)} 0 calc(${top} - 1px), var(--card) 0 ${top}`;
  });
  return `linear-gradient(to top, ${bands.join()}, var(--idle) 0)`;
}

interface NodeProps {
  readonly node: NodeRow;
  readonly palette: Palette;
}

function Tile({
  node,
  palette,
  isNamed,
  isChosen,
}: NodeProps & { readonly isNamed: boolean; readonly isChosen: boolean }): VNode {
  const { name, state, gpus, vacancy, cpu } = node;
  const used = gpus.filter((uses) => uses.length > 0).length;
  const label =
    gpus.length > 0
      ? `${used} of ${counted(gpus.length, "GPU")} in use${used < gpus.length ? `, the rest ${vacancy}` : ""}`
      : counted(node.pods, "pod");
  return (
    <button
      class="tile"
      value={name}
      aria-pressed={isChosen}
      title={`${name}: ${label}`}
      aria-label={`${name}: ${label}`}
    >
      {isNamed && (
        <span class="caption">
          <b>{name}</b>
          <small class={state}>{state !== "Ready" ? state : gpus.length > 0 ? `${used}/${gpus.length}` : label}</small>
        </span>
      )}
      <span class="gpus">
        {gpus.map((uses, i) => (
          <i key={i} class={uses.length > 0 ? undefined : vacancy} style={{ background: fillOf(uses, palette) }} />
        ))}
        {gpus.length === 0 && (
          <span class="meter">
            <span style={{ width: percent(cpu.used / cpu.total) }} />
          </span>
        )}
      </span>
    </button>
  );
}

function Details({ node, palette, onClose }: NodeProps & { readonly onClose: () => void }): VNode {
  const { name, state, gpus, vacancy, reason } = node;
  return (
    <aside class="details">
      <Card title={name} aside={<button onClick={onClose}>Close</button>}>
        <p class="soft">
          {modelOf(node)} · {state} · {counted(node.pods, "pod")}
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
              {uses.map(({ job, pod, device, fraction }) => (
                <div key={pod + device} title={`${pod} ${device}`}>
                  <i class="swatch" style={{ background: palette(job?.queue) }} />
                  {job ? <a href={jobHref(job.id)}>{job.name}</a> : pod}
                  {fraction < 1 && (
                    <small class="soft">
                      {" "}
                      {figure(fraction * 100)}% · {device}
                    </small>
                  )}
                </div>
              ))}
            </li>
          ))}
        </ol>
      </Card>
    </aside>
  );
}

function groupsOf(nodes: readonly NodeRow[], search: string): [string, NodeRow[]][] {
  const text = search.trim().toLowerCase();
  const wordsOf = (node: NodeRow): string =>
    [
      node.name,
      node.state,
      node.reason && node.vacancy,
      ...usesOf(node).flatMap(({ job }) => [job?.name, job?.queue]),
    ].join(" ");
  const groups = new Map<string, NodeRow[]>();
  for (const node of text ? nodes.filter((each) => wordsOf(each).toLowerCase().includes(text)) : nodes)
    if (!groups.get(modelOf(node))?.push(node)) groups.set(modelOf(node), [node]);
  return [...groups];
}

function Fleet({ nodes, palette }: FleetView & { readonly palette: Palette }): VNode {
  const [search, setSearch] = useState("");
  const [chosenName, choose] = useState<string>();
  const chosen = nodes.find(({ name }) => name === chosenName);
  // Thousands of cells are drawn again only when they have changed.
  const map = useMemo(() => {
    const groups = groupsOf(nodes, search);
    const isNamed = groups.reduce((sum, [, members]) => sum + members.length, 0) <= MOST_NAMED_NODES;
    const queues = [...new Set(nodes.flatMap(usesOf).flatMap(({ job }) => job?.queue ?? []))].sort();
    return (
      <>
        <p class="legend">
          {queues.slice(0, MOST_IN_LEGEND).map((name) => (
            <QueueName key={name} name={name} palette={palette} />
          ))}
        </p>
        {groups.map(([model, members]) => (
          <div key={model}>
            <h3>
              {model} <span class="soft">{counted(members.length, "node")}</span>
            </h3>
            <div class={isNamed ? "tiles" : "tiles dense"}>
              {members.map((node) => (
                <Tile key={node.name} node={node} palette={palette} isNamed={isNamed} isChosen={node === chosen} />
              ))}
            </div>
          </div>
        ))}
        {groups.length === 0 && <Empty title="No node matches" />}
      </>
    );
  }, [nodes, search, chosen]);
  if (nodes.length === 0)
    return (
      <Empty title="No nodes to show" command="berth up --simulate 8xa100-8">
        To try Berth without GPUs, add simulated ones:
      </Empty>
    );
  const onClick = ({ target }: MouseEvent): void => {
    const name = target instanceof Element ? target.closest("button")?.value : undefined;
    if (name) choose(name === chosenName ? undefined : name);
  };
  const filter = (
    <input
      type="search"
      aria-label="Find nodes"
      placeholder="Node, job or queue"
      value={search}
      onInput={(e) => setSearch(e.currentTarget.value)}
    />
  );
  return (
    <div class="split" onKeyDown={({ key }) => key === "Escape" && choose(undefined)}>
      <Card title={counted(nodes.length, "node")} aside={filter}>
        <div onClick={onClick}>{map}</div>
      </Card>
      {chosen && <Details node={chosen} palette={palette} onClose={() => choose(undefined)} />}
    </div>
  );
}

export function FleetPage(): VNode {
  return (
    <Shell tab="Fleet" live={useLive<FleetView>("fleet")}>
      {({ nodes }, palette) => <Fleet nodes={nodes} palette={palette} />}
    </Shell>
  );
}
