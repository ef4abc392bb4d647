import { DEFAULT_QUEUE } from "../api/berth/names.ts";
import type { Quantities, Queue } from "../api/berth/queue.ts";
import { type QuotaSubtree, TREE_LABEL } from "../api/berth/quota-subtree.ts";
import { parseDurationMs } from "../api/duration.ts";
import type { KubeObject } from "../api/object.ts";
import { type Amounts, amountsOf } from "./amounts.ts";
import { GPU_RESOURCE } from "./node-kinds.ts";

/** The tree that Queues form. A QuotaSubtree's tree has a name. */
export const QUEUE_TREE = "";
export const HOUR_MS = 3_600_000;

export interface Budget {
  readonly gpuMs: number;
  readonly periodMs: number;
  /** When the first period began. */
  readonly originMs: number;
}

/** One node of the quota forest. Its amounts keep their zeros: a limit of nothing differs from no limit. */
export interface AccountModel {
  readonly tree: string;
  readonly name: string;
  readonly parent?: string | undefined;
  readonly guarantee?: Amounts | undefined;
  readonly limit?: Amounts | undefined;
  readonly weight?: number | undefined;
  readonly namespaces?: readonly string[] | undefined;
  readonly budget?: Budget | undefined;
  readonly defaultRunMs?: number | undefined;
  readonly maxRunMs?: number | undefined;
  readonly minRunMs?: number | undefined;
  /** Borrowers are preempted to give it its guarantee. */
  readonly reclaims?: boolean | undefined;
}

/** A ResourceQuota's spelling of a device class is accepted beside the bare name. */
const CLASS_SUFFIX = /\.deviceclass\.resource\.k8s\.io\/devices$/;

function boundsOf(quantities: Quantities = {}, zeros: Iterable<string> = []): Amounts {
  const stated = Object.entries(quantities).map(([name, value]): [string, string] => [
    name.replace(CLASS_SUFFIX, ""),
    String(value),
  ]);
  const names = [...zeros, ...stated.map(([name]) => name)];
  return new Map([...names.map((name): [string, number] => [name, 0]), ...amountsOf(stated)]);
}

const spanOf = (text: string | undefined): number | undefined => parseDurationMs(text ?? "") || undefined;

function queueAccountOf({ metadata, spec = {} }: Queue): AccountModel {
  const periodMs = spanOf(spec.budget?.period);
  const originMs = Date.parse(metadata.creationTimestamp ?? "") || 0;
  return {
    tree: QUEUE_TREE,
    name: metadata.name ?? "",
    parent: spec.parent || undefined,
    guarantee: boundsOf(spec.guarantee),
    limit: boundsOf(spec.limit),
    weight: Number(spec.weight) || 1,
    namespaces: spec.namespaces,
    budget: spec.budget && { gpuMs: Number(spec.budget.gpuHours) * HOUR_MS, periodMs: periodMs ?? Infinity, originMs },
    defaultRunMs: spanOf(spec.defaultRunTime),
    maxRunMs: spanOf(spec.maxRunTime),
    minRunMs: spanOf(spec.minRunTime),
    reclaims: spec.reclaim ?? true,
  };
}

export function queueAccountsOf(queues: Iterable<Queue>): AccountModel[] {
  const accounts = Array.from(queues, queueAccountOf);
  const hasDefault = accounts.some(({ name }) => name === DEFAULT_QUEUE);
  return hasDefault ? accounts : [{ tree: QUEUE_TREE, name: DEFAULT_QUEUE }, ...accounts];
}

export const treeOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[TREE_LABEL] || undefined;

const ALWAYS_LIMITED = ["cpu", "memory", GPU_RESOURCE];

/**
 * A soft node's quota is a guarantee, and a hard node's or a root's is a limit too. A tree limits MCAD's three
 * resources and any other that one of its nodes names.
 */
export function subtreeAccountsOf(subtrees: Iterable<QuotaSubtree>, reclaims: boolean): AccountModel[] {
  const nodes = [...subtrees].flatMap((subtree) => {
    const tree = treeOf(subtree);
    const { parent, children = [] } = subtree.spec ?? {};
    return children.flatMap(({ name, quotas }) => (tree && name ? [{ tree, name, parent, quotas }] : []));
  });
  const limited = new Map<string, Set<string>>();
  for (const { tree, quotas } of nodes)
    limited.set(tree, new Set(boundsOf(quotas?.requests, limited.get(tree) ?? ALWAYS_LIMITED).keys()));
  return nodes.map(({ tree, name, parent, quotas = {} }) => {
    const guarantee = boundsOf(quotas.requests, limited.get(tree));
    const isCeiling = (quotas.hardLimit || !parent) && !quotas.disabled;
    return { tree, name, parent: parent || undefined, guarantee, limit: isCeiling ? guarantee : undefined, reclaims };
  });
}
