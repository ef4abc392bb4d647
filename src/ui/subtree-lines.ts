import type { QuotaSubtree } from "../api/berth/quota-subtree.ts";
import { amountsOf, formatAmount, gpusIn, isGpu } from "../model/amounts.ts";
import { GPU_RESOURCE } from "../model/node-kinds.ts";
import { type AccountModel, subtreeAccountsOf, treeOf } from "../model/quota.ts";
import type { QuotaLine } from "./contract.ts";

/** MCAD's trees, each node under its parent. A root bears its tree's name too. */
export function subtreeLinesOf(subtrees: readonly QuotaSubtree[]): QuotaLine[] {
  const accounts = subtreeAccountsOf(subtrees, false);
  const allocations = new Map(
    subtrees.flatMap((subtree) =>
      (subtree.status?.children ?? []).map(({ name, allocated }) => [
        `${treeOf(subtree)}/${name}`,
        allocated?.requests,
      ]),
    ),
  );
  const seen = new Set<AccountModel>();
  function linesUnder(account: AccountModel, depth: number): QuotaLine[] {
    if (seen.has(account)) return [];
    seen.add(account);
    const { tree, name, guarantee, limit } = account;
    const used = amountsOf(
      Object.entries(allocations.get(`${tree}/${name}`) ?? {}).map(([key, amount]) => [key, `${amount}`]),
    );
    const notes = [...(guarantee ?? [])]
      .filter(([resource]) => !isGpu(resource))
      .map(
        ([resource, own]) =>
          `${resource}: ${formatAmount(resource, used.get(resource) ?? 0)} of ${formatAmount(resource, own)} used`,
      );
    const gpus = { used: gpusIn(used), guarantee: guarantee?.get(GPU_RESOURCE), limit: limit?.get(GPU_RESOURCE) };
    const children = accounts.filter((each) => each.tree === tree && each.parent === name);
    return [
      { name: depth === 0 ? `${tree}/${name}` : name, depth, ...gpus, notes },
      ...children.flatMap((child) => linesUnder(child, depth + 1)),
    ];
  }
  return [...accounts.filter(({ parent }) => !parent), ...accounts].flatMap((account) => linesUnder(account, 0));
}
