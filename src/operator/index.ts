import type { Cluster } from "../client/cluster.ts";
import type { Runtime } from "../client/runtime.ts";
import { type DispatcherOptions, persist, startDispatcher } from "../dispatch/index.ts";
import { followAuthorPolicy } from "../dispatch/wrapper-authors.ts";
import { Journal, type JournalOptions } from "./journal.ts";

export interface LeaderOptions extends JournalOptions, Pick<DispatcherOptions, "settings" | "stateNamespace"> {
  readonly trustsAuthors: boolean;
  /** If given, AppWrappers go to these clusters. */
  readonly agents: ReadonlyMap<string, Cluster> | undefined;
  readonly isObserving: boolean;
}

/** Starts all that only one operator at a time may do. */
export async function lead(runtime: Runtime, options: LeaderOptions): Promise<void> {
  const { schedulerNames, jobKinds, settings, stateNamespace, agents, metrics } = options;
  const authors = options.trustsAuthors
    ? undefined
    : await persist(runtime, "reading admission policies", () => followAuthorPolicy(runtime));
  if (runtime.signal.aborted) return;
  metrics.leader.set(1);
  const leavesWrappers = agents !== undefined;
  void startDispatcher(runtime, {
    schedulerNames,
    jobKinds,
    settings,
    stateNamespace,
    authors,
    leavesWrappers,
    doubtsPodSubmitters: true,
    onPass: metrics.onPass,
  });
  if (!options.isObserving) new Journal(runtime, options).start();
  if (agents) await (await import("./clusters/index.ts")).dispatchToClusters(runtime, { agents, authors });
}
