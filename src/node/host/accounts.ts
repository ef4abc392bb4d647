/** Under which of the machine's accounts a submitter's work runs. */
import { homedir, userInfo } from "node:os";
import { submitterOf } from "../../api/berth/submitter.ts";
import { hasCode } from "../../api/errors.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { type AccountPolicy, accountNameFor } from "../../model/accounts.ts";
import { Refusal } from "./obstacle.ts";
import { runTool } from "./shell.ts";

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

export interface AccountOptions {
  /** The user whose work runs under the agent's own account. By default, the cluster's administrator. */
  readonly owner?: string | undefined;
  /** For an agent that is root: accounts by user, where they are not the user's own name. */
  readonly runAs?: readonly (readonly [user: string, account: string])[] | undefined;
  /** For any other agent: the users, or `*`, who may use its account too. */
  readonly shareWith?: readonly string[] | undefined;
}

const refusal = (message: string): Refusal => new Refusal("NoAccount", message);

/** Lower ids belong to the system's services, and a user must not get one by merely having its name. */
const FIRST_PERSON_UID = 1000;
/** An exit code of getent. */
const NO_SUCH_ENTRY = "2";

export const ownUid = (): number => process.getuid?.() ?? -1;
export const homeOf = (account: Account | undefined): string => account?.home ?? homedir();

/** Throws for options that this agent cannot honour. */
export function accountPolicyOf({ owner, runAs = [], shareWith = [] }: AccountOptions, uid = ownUid()): AccountPolicy {
  if (uid === 0 && shareWith.length > 0)
    throw new Error("--share-with would let others run as root; give each an account with --run-as USER=ACCOUNT");
  if (uid !== 0 && runAs.length > 0)
    throw new Error(`--run-as needs root; --share-with USER lets others run as ${userInfo().username}`);
  return { isRoot: uid === 0, owner, runAs, shareWith };
}

/** Asks the system, which may keep its accounts in LDAP or the like. */
async function lookUp(name: string): Promise<Account | undefined> {
  const line = await runTool(["getent", "passwd", "--", name]).catch((error: unknown) => {
    if (hasCode(error, NO_SUCH_ENTRY)) return "";
    throw error;
  });
  const [found, , uid, gid, , home = "/"] = line.split(":");
  // getent takes a number for an id.
  return found === name ? { name, uid: Number(uid), gid: Number(gid), home } : undefined;
}

/** Nothing if the work runs under the agent's own account. Throws a `Refusal` if it does not run. */
export async function accountFor(pod: Pod, policy: AccountPolicy): Promise<Account | undefined> {
  const submitter = submitterOf(pod);
  if (submitter === undefined)
    throw refusal("nothing records who submitted it, as it is older than this node; create it again");
  const choice = accountNameFor(submitter, policy);
  if (choice.kind === "own") return undefined;
  if (choice.kind === "none") throw refusal(choice.why);
  const account = await lookUp(choice.name);
  const user = JSON.stringify(submitter.name);
  const remedy = `start the node with --run-as ${submitter.name}=ACCOUNT`;
  if (account === undefined)
    throw refusal(`the node has no account ${JSON.stringify(choice.name)} for user ${user}; create it, or ${remedy}`);
  if (account.uid === 0) throw refusal(`user ${user} would run as root, as only the node's owner may; ${remedy}`);
  if (account.uid < FIRST_PERSON_UID && !choice.isMapped)
    throw refusal(`user ${user} has the name of a system account; ${remedy}`);
  return account;
}
