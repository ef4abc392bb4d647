/** Nodes as tiles, with a cell for each GPU. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Band, Tile } from "../src/ui/contract.ts";
import { colourAt, colourNameAt, counted, percent } from "./parts.tsx";

/** A GPU fills from the bottom, with a band for each partition or share. */
function fillOf(bands: readonly Band[]): string {
  let filled = 0;
  const stops = bands.map(([queue, fraction]) => {
    const top = percent((filled += fraction));
    return `${colourAt(queue)} 0 calc(${top} - var(--seam)), var(--card) 0 ${top}`;
  });
  return `linear-gradient(to top, ${stops.join()}, var(--idle) 0)`;
}

/** A class is much quicker to draw than a style, and serves all but a divided GPU. */
function cellOf(bands: readonly Band[], vacancy: string): VNode {
  const [queue, fraction] = bands[0] ?? [];
  if (queue === undefined) return <i class={vacancy} />;
  return fraction === 1 ? <i class={colourNameAt(queue)} /> : <i style={{ background: fillOf(bands) }} />;
}

interface TileProps {
  readonly tile: Tile;
  readonly isNamed: boolean;
  readonly isChosen: boolean;
  readonly isTabStop: boolean;
}

function draw({ tile: { name, state, gpus, vacancy, load }, isNamed, isChosen, isTabStop }: TileProps): VNode {
  const used = gpus.filter((bands) => bands.length > 0).length;
  const label = load
    ? counted(load.pods, "pod")
    : `${used} of ${counted(gpus.length, "GPU")} in use${used < gpus.length ? `, the rest ${vacancy}` : ""}`;
  const title = `${name}: ${label}`;
  return (
    <button
      class="tile"
      value={name}
      aria-pressed={isChosen}
      tabIndex={isTabStop ? 0 : -1}
      title={title}
      aria-label={title}
    >
      {isNamed && (
        <span class="caption">
          <b>{name}</b>
          <small class={state}>{state !== "Ready" ? state : load ? label : `${used}/${gpus.length}`}</small>
        </span>
      )}
      <span class="gpus">
        {gpus.map((bands) => cellOf(bands, vacancy))}
        {load && (
          <span class="meter">
            <span style={{ width: percent(load.cpu) }} />
          </span>
        )}
      </span>
    </button>
  );
}

const NodeTile = (props: TileProps): VNode => useMemo(() => draw(props), [JSON.stringify(props)]);

/** A thousand nodes are one stop for Tab, and the arrows move among them. */
function moveFocus(event: KeyboardEvent, grid: HTMLElement): void {
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const tiles = [...grid.querySelectorAll("button")];
  const at = tiles.findIndex((tile) => tile === event.target);
  const targets = {
    ArrowLeft: at - 1,
    ArrowRight: at + 1,
    ArrowUp: at - columns,
    ArrowDown: at + columns,
    Home: 0,
    End: tiles.length - 1,
  };
  const target = new Map(Object.entries(targets)).get(event.key);
  if (target === undefined || event.altKey) return;
  event.preventDefault();
  tiles[target]?.focus();
}

const nameAt = ({ target }: Event): string | undefined =>
  target instanceof Element ? target.closest("button")?.value : undefined;

interface TilesProps {
  readonly label: string;
  readonly tiles: readonly Tile[];
  readonly isNamed: boolean;
  readonly chosenName: string;
  readonly onChoose: (name: string) => void;
}

export function Tiles({ label, tiles, isNamed, chosenName, onChoose }: TilesProps): VNode {
  const [focusedName, setFocused] = useState<string>();
  const stop = tiles.find(({ name }) => name === focusedName) ?? tiles[0];
  const onClick = (event: Event): void => {
    const name = nameAt(event);
    if (name) onChoose(name === chosenName ? "" : name);
  };
  return (
    <div
      class={isNamed ? "tiles" : "tiles dense"}
      role="toolbar"
      aria-label={label}
      onClick={onClick}
      onFocusIn={(event) => setFocused(nameAt(event))}
      onKeyDown={(event) => moveFocus(event, event.currentTarget)}
    >
      {tiles.map((tile) => (
        <NodeTile
          key={tile.name}
          tile={tile}
          isNamed={isNamed}
          isChosen={tile.name === chosenName}
          isTabStop={tile === stop}
        />
      ))}
    </div>
  );
}
