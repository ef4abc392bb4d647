import { groupBy } from "../api/collections.ts";
import type { NodeRow } from "../model/node-rows.ts";
import type { FleetView, Tile } from "./contract.ts";
import type { Scene } from "./scene.ts";

const modelOf = ({ model, gpus }: NodeRow): string =>
  model.replaceAll("-", " ") || (gpus.length > 0 ? "Other GPUs" : "No GPUs");

function mentions({ name, state, model, reason, vacancy, gpus }: NodeRow, text: string): boolean {
  const isFree = gpus.some((uses) => uses.length === 0);
  const users = gpus.flat().flatMap(({ job }) => [job?.name, job?.queue]);
  return [name, state, model, reason, isFree && vacancy, ...users].some(
    (word) => word && word.toLowerCase().includes(text),
  );
}

export function fleetViewOf({ nodes, summary }: Scene, query: URLSearchParams): FleetView {
  const text = (query.get("search") ?? "").trim().toLowerCase();
  const numbers = new Map(summary.queues.map((queue, i) => [queue, i]));
  const present = new Set<string>();
  const numberOf = (queue: string | undefined): number => {
    if (queue !== undefined) present.add(queue);
    return numbers.get(queue ?? "") ?? -1;
  };
  const tileOf = ({ name, state, vacancy, pods, cpu, gpus }: NodeRow): Tile => ({
    name,
    state,
    vacancy,
    gpus: gpus.map((uses) => uses.map(({ job, fraction }) => [numberOf(job?.queue), fraction])),
    // On a node with GPUs these are not drawn, and would only make its tile change.
    load: gpus.length > 0 ? undefined : { pods, cpu: cpu.used / cpu.total || 0 },
  });
  const matches = text ? nodes.filter((node) => mentions(node, text)) : nodes;
  const groups = Array.from(groupBy(matches, modelOf), ([model, members]) => ({ model, tiles: members.map(tileOf) }));
  const chosen = nodes.find(({ name }) => name === query.get("node"));
  return { groups, queues: [...present].sort(), chosen: chosen && { ...chosen, model: modelOf(chosen) } };
}
