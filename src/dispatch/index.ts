import { appWrappers } from "../api/berth/app-wrapper.ts";
import { sleep } from "../api/clock.ts";
import { ignoreNotFound } from "../api/errors.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, namespaces, nodes, pods, priorityClasses, resourceQuotas, runtimeClasses } from "../api/resources.ts";
import { backoffMs } from "../client/backoff.ts";
import type { Runtime } from "../client/runtime.ts";
import { type DeviceApi, syncDeviceApi } from "./devices/index.ts";
import { DEFAULT_QUEUE_SETTINGS, type QueueSettings } from "../model/queue-settings.ts";
import { type JobKind, STOCK_JOB_KINDS } from "../model/job-kinds/table.ts";
import { syncCustomKinds } from "./custom-jobs.ts";
import { followDependencies } from "./dependencies.ts";
import { Dispatcher } from "./dispatcher.ts";
import { quotaResources } from "./queue/quota-feed.ts";
import { Notary } from "./records.ts";
import type { PassListener } from "./tracker.ts";
import { STORAGE_RESOURCES } from "./volumes.ts";
import type { AuthorCheck } from "./wrapper-authors.ts";
import type { AsAuthor } from "./wrapper-items.ts";

export interface DispatcherOptions {
  /** Pods that name one of these are placed. Wrapped templates are given the first. */
  readonly schedulerNames: readonly string[];
  /** By default, `DEFAULT_QUEUE_SETTINGS`. */
  readonly settings?: QueueSettings | undefined;
  /** The kinds besides Job that a label queues. By default, the stock ones. */
  readonly jobKinds?: readonly JobKind[] | undefined;
  /** Where the Secret that signs admission records is kept. Its readers can forge them. */
  readonly stateNamespace?: string;
  /** How long an admitted workload's slots may stay empty. */
  readonly emptySlotLimitMs?: number;
  /** The cluster with the rights of a wrapper's author. By default its items are created with the dispatcher's own. */
  readonly asAuthor?: AsAuthor;
  /** Without `asAuthor`: decides which authors those rights are lent to. By default, all. */
  readonly authors?: AuthorCheck | undefined;
  /** Nothing checks the submitter that a pod names, so it is not believed. */
  readonly doubtsPodSubmitters?: boolean;
  readonly onPass?: PassListener;
  /** AppWrappers are another part's to dispatch. */
  readonly leavesWrappers?: boolean;
}

const CRD_POLL_MS = 2000;
const DEVICE_API_POLL_MS = 10_000;

/** Undefined only if the runtime stops first. */
export async function persist<T>(runtime: Runtime, doing: string, work: () => Promise<T>): Promise<T | undefined> {
  const { activity, clock, signal, reportError } = runtime;
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await activity.during(work());
    } catch (error) {
      if (!signal.aborted) reportError(doing, error);
      await sleep(clock, backoffMs(failures + 4, 10_000), signal);
    }
  }
  return undefined;
}

/** False while the CRD is not installed. */
function syncWrappers(runtime: Runtime): Promise<boolean | undefined> {
  return persist(runtime, "looking for AppWrappers", async () => {
    const isServed = await runtime.cluster
      .list(appWrappers, { fieldSelector: "metadata.name=-" })
      .catch(ignoreNotFound);
    if (isServed) await runtime.informers.of(appWrappers).synced;
    return isServed !== undefined;
  });
}

const syncDevices = (runtime: Runtime): Promise<DeviceApi | undefined> =>
  persist(runtime, "looking for devices", () => syncDeviceApi(runtime));

async function pollUntil({ clock, signal }: Runtime, periodMs: number, isFound: () => Promise<boolean>): Promise<void> {
  do await sleep(clock, periodMs, signal);
  while (!signal.aborted && !(await isFound()));
}

/** Nothing is decided until these are mirrored. */
export const prerequisitesOf = (settings: QueueSettings): Resource[] => [
  nodes,
  jobs,
  priorityClasses,
  runtimeClasses,
  resourceQuotas,
  namespaces,
  ...STORAGE_RESOURCES,
  ...quotaResources(settings),
];

async function run(runtime: Runtime, options: DispatcherOptions, onFleetKnown: () => void): Promise<void> {
  const { cluster, informers, signal } = runtime;
  const {
    schedulerNames,
    stateNamespace = "kube-system",
    emptySlotLimitMs = 300_000,
    asAuthor = () => cluster,
    authors,
    jobKinds = STOCK_JOB_KINDS,
    settings = DEFAULT_QUEUE_SETTINGS,
  } = options;
  const podMirror = informers.of(pods);
  const [notary, hasWrappers = false, devices, customKinds] = await Promise.all([
    persist(runtime, "loading the key that signs admissions", () => Notary.load(cluster, stateNamespace)),
    !options.leavesWrappers && syncWrappers(runtime),
    syncDevices(runtime),
    syncCustomKinds(runtime, jobKinds),
    ...prerequisitesOf(settings).map((resource) => informers.of(resource).synced),
  ]);
  if (notary === undefined || devices === undefined || signal.aborted) return;
  const dispatcher = new Dispatcher(runtime, {
    notary,
    stateNamespace,
    schedulerNames,
    emptySlotLimitMs,
    asAuthor,
    authors,
    settings,
    jobKinds,
    doubtsPodSubmitters: options.doubtsPodSubmitters,
    onPass: options.onPass,
  });
  followDependencies(runtime);
  dispatcher.followDevices(devices);
  dispatcher.followCustomKinds(customKinds);
  dispatcher.followCluster(hasWrappers);
  onFleetKnown();
  await podMirror.synced;
  await runtime.activity.during(dispatcher.start());
  const lookForWrappers = async (): Promise<boolean> => {
    const isServed = await syncWrappers(runtime);
    if (isServed) dispatcher.followWrappers();
    return isServed === true;
  };
  const lookForDevices = async (): Promise<boolean> => {
    const found = await syncDevices(runtime);
    if (found) dispatcher.followDevices(found);
    return found?.dialect !== undefined;
  };
  await Promise.all([
    hasWrappers || options.leavesWrappers || pollUntil(runtime, CRD_POLL_MS, lookForWrappers),
    devices.dialect ?? pollUntil(runtime, DEVICE_API_POLL_MS, lookForDevices),
  ]);
}

/**
 * Admits and places work until the runtime's signal aborts. It decides nothing before it has rebuilt what is held.
 * Resolves once it has taken in the nodes and devices, which is the last step to hold the thread for long.
 */
export function startDispatcher(runtime: Runtime, options: DispatcherOptions): Promise<void> {
  return new Promise((resolve) => {
    run(runtime, options, resolve)
      .catch((error: unknown) => runtime.reportError("starting the dispatcher", error))
      .finally(resolve);
  });
}
