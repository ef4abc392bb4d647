import { formatDurationMs } from "../../api/duration.ts";
import { getOwn } from "../../api/json.ts";
import type { Amounts } from "../../model/amounts.ts";
import { type AccountModel, QUEUE_TREE, queueAccountsOf } from "../../model/quota.ts";
import type { Standing } from "../../model/workload.ts";
import { Account } from "./account.ts";

/** The leaf that an AppWrapper has in a tree for which it has no label. */
const DEFAULT_LEAF = "default";
const DEEPEST = 64;

/** Where work is charged, and the rules that follow from that. */
export interface Billing {
  /** Equal for equal leaves. */
  readonly key: string;
  readonly queue: Account;
  /** The queue, then one for each tree. */
  readonly leaves: readonly Account[];
  /** The leaves and all above them. */
  readonly accounts: readonly Account[];
  readonly limited: readonly Account[];
  readonly defaultRunMs: number;
  readonly maxRunMs: number;
  readonly minRunMs: number;
}

function billingOver(key: string, queue: Account, others: readonly Account[]): Billing {
  const leaves = [queue, ...others];
  const accounts = leaves.flatMap(({ path }) => path);
  const nearest = (field: "defaultRunMs" | "minRunMs"): number | undefined =>
    queue.path.findLast(({ model }) => model[field] !== undefined)?.model[field];
  return {
    key,
    queue,
    leaves,
    accounts,
    limited: accounts.filter(({ limit }) => limit.size > 0),
    defaultRunMs: nearest("defaultRunMs") ?? Infinity,
    maxRunMs: Math.min(...queue.path.map(({ model }) => model.maxRunMs ?? Infinity)),
    minRunMs: nearest("minRunMs") ?? 0,
  };
}

/** How long the work is taken to run; infinite if nothing tells. */
export function runMsOf({ estimateMs, limitMs }: Standing, billing: Billing | undefined): number {
  const expectedMs = estimateMs ?? limitMs ?? billing?.defaultRunMs ?? Infinity;
  return Math.min(expectedMs, limitMs ?? Infinity, billing?.maxRunMs ?? Infinity);
}

const leafNameOf = ({ treeLabels }: Standing, tree: string): string => getOwn(treeLabels ?? {}, tree) || DEFAULT_LEAF;

/** Every Queue and every node of a QuotaSubtree. */
export class Forest {
  models: readonly AccountModel[] = [];
  /** Some account would preempt to get its guarantee. */
  hasReclaim = false;
  private readonly trees = new Map<string, Map<string, Account>>();
  private readonly billings = new Map<string, Billing>();
  private treeNames: readonly string[] = [];

  constructor() {
    this.configure(queueAccountsOf([]));
  }

  *accounts(): Generator<Account> {
    for (const tree of this.trees.values()) yield* tree.values();
  }

  find(tree: string, name: string): Account | undefined {
    return this.trees.get(tree)?.get(name);
  }

  /** Accounts keep their meters. Nothing may be charged while the forest changes shape. */
  configure(models: readonly AccountModel[]): void {
    this.models = models;
    this.billings.clear();
    for (const account of this.accounts()) {
      const { tree, name } = account.model;
      account.model = { tree, name };
      account.exists = account.hasChildren = false;
    }
    for (const model of models) {
      const account = this.open(model.tree, model.name);
      if (!account.exists) account.model = model;
      account.exists = true;
    }
    for (const account of this.accounts()) this.link(account);
    this.treeNames = [...new Set(models.map(({ tree }) => tree))].filter((tree) => tree !== QUEUE_TREE).sort();
    this.hasReclaim = models.some(({ reclaims, guarantee }) => reclaims && (guarantee?.size ?? 0) > 0);
  }

  /** The account, made if need be so that it can be charged and metered. */
  open(tree: string, name: string): Account {
    const accounts = this.trees.get(tree) ?? new Map<string, Account>();
    const account = accounts.get(name) ?? new Account({ tree, name });
    this.trees.set(tree, accounts.set(name, account));
    return account;
  }

  /** The leaf that the work has in each tree, as labels. */
  leavesOf(standing: Standing): Record<string, string> {
    return Object.fromEntries(this.treeNames.map((tree) => [tree, leafNameOf(standing, tree)]));
  }

  /** Work that runs is always charged somewhere: without its leaf, to that tree's root. */
  billingOf(standing: Standing): Billing {
    const trees = standing.treeLabels ? this.treeNames : [];
    let key = standing.queue;
    for (const tree of trees) key += `\n${leafNameOf(standing, tree)}`;
    let billing = this.billings.get(key);
    if (billing === undefined) {
      const leaves = trees.flatMap((tree) => {
        const leaf = this.find(tree, leafNameOf(standing, tree));
        return leaf?.exists && leaf.fault === undefined ? leaf : (this.rootOf(tree) ?? []);
      });
      this.billings.set(key, (billing = billingOver(key, this.open(QUEUE_TREE, standing.queue), leaves)));
    }
    return billing;
  }

  /** Why the work cannot be admitted until it or the forest is changed. */
  obstacleTo(standing: Standing, amounts: Amounts): string | undefined {
    const queue = this.find(QUEUE_TREE, standing.queue);
    if (!queue?.exists) return `queue "${standing.queue}" does not exist`;
    const misfiled = queue.fault ?? (standing.treeLabels && this.misfilingOf(standing));
    if (misfiled) return misfiled;
    const { namespace, estimateMs = Infinity, limitMs = Infinity } = standing;
    const askedMs = Math.min(estimateMs, limitMs);
    for (const account of this.billingOf(standing).accounts) {
      const { namespaces, maxRunMs = Infinity } = account.model;
      if (namespaces && !namespaces.includes(namespace ?? ""))
        return `${account.title} is not open to namespace "${namespace}"`;
      if (askedMs > maxRunMs && askedMs < Infinity)
        return `it asks to run for ${formatDurationMs(askedMs)}, but ${account.title} allows ${formatDurationMs(maxRunMs)}`;
      const fault = account.faultOfSize(amounts);
      if (fault !== undefined) return fault;
    }
    return undefined;
  }

  private misfilingOf(standing: Standing): string | undefined {
    if (this.treeNames.length === 0) return "quota is enabled, but there is no QuotaSubtree yet";
    for (const tree of this.treeNames) {
      const name = leafNameOf(standing, tree);
      const leaf = this.find(tree, name);
      if (!leaf?.exists) return `quota tree ${tree} has no node "${name}"; choose a leaf with the label ${tree}`;
      if (leaf.fault !== undefined) return leaf.fault;
      if (leaf.hasChildren) return `${leaf.title} is not a leaf; choose one with the label ${tree}`;
    }
    return undefined;
  }

  private rootOf(tree: string): Account | undefined {
    return [...(this.trees.get(tree)?.values() ?? [])].find(({ exists, model }) => exists && !model.parent);
  }

  private link(account: Account): void {
    const path = [account];
    account.fault = undefined;
    for (let child = account; child.model.parent !== undefined;) {
      const parent = this.find(child.model.tree, child.model.parent);
      if (!parent?.exists) account.fault = `the parent "${child.model.parent}" of ${child.title} does not exist`;
      else if (path.includes(parent)) account.fault = `the parents of ${account.title} form a cycle`;
      else if (path.length === DEEPEST) account.fault = `${account.title} is more than ${DEEPEST} levels deep`;
      if (parent === undefined || account.fault !== undefined) break;
      parent.hasChildren = true;
      path.unshift((child = parent));
    }
    account.path = path;
    account.meter.budget = account.model.budget;
  }
}
