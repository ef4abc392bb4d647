import type { Submitter } from "../api/berth/submitter.ts";

/** Whose work a machine runs. Its Node shows this, so that clients can say in advance. */
export interface AccountPolicy {
  readonly isRoot: boolean;
  readonly owner?: string | undefined;
  readonly runAs: readonly (readonly [user: string, account: string])[];
  readonly shareWith: readonly string[];
}

export type AccountChoice =
  | { readonly kind: "own" }
  | { readonly kind: "other"; readonly name: string; readonly isMapped: boolean }
  | { readonly kind: "none"; readonly why: string };

const ANYONE = "*";
/** The holders of the data folder's own credentials. Anyone may be given these names, but not that group. */
const ADMINISTRATORS = ["admin", "system:apiserver"];

export function accountNameFor(
  { name, groups }: Submitter,
  { isRoot, owner, runAs, shareWith }: AccountPolicy,
): AccountChoice {
  const isAdministrator = ADMINISTRATORS.includes(name) && groups.includes("system:masters");
  const isOwner = owner === undefined || ADMINISTRATORS.includes(owner) ? isAdministrator : name === owner;
  const mappingOf = (user: string): string | undefined => runAs.findLast(([mapped]) => mapped === user)?.[1];
  const mapped = mappingOf(name) ?? (isOwner ? undefined : mappingOf(ANYONE));
  if (mapped !== undefined) return { kind: "other", name: mapped, isMapped: true };
  if (isOwner || shareWith.includes(name) || shareWith.includes(ANYONE)) return { kind: "own" };
  if (isRoot) return { kind: "other", name, isMapped: false };
  const remedies = `start it with --share-with ${name}, or as root, which gives each user their own account`;
  return {
    kind: "none",
    why: `the node runs only its owner's work, not that of user ${JSON.stringify(name)}; ${remedies}`,
  };
}
