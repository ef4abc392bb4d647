import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { systemClock } from "../../api/clock.ts";
import { type Duration, millisecondsOf } from "../../api/duration.ts";
import { KUBE_VERSIONS, type KubeVersion } from "../../api/kube-version.ts";
import { lazy } from "../../api/lazy.ts";
import { VirtualClock } from "../../api/virtual-clock.ts";
import { startControlPlane } from "../../cli/control-plane.ts";
import { readFleet } from "../../cli/fleet-flag.ts";
import type { Client } from "../../client/typed/client.ts";
import { reporterOf } from "../../client/typed/connect.ts";
import { checkOptions, CLIENT_OPTIONS } from "../../client/typed/checks.ts";
import type { ClientOptions } from "../../client/typed/options.ts";
import { DEFAULT_QUEUE_SETTINGS, type QueueSettings } from "../../model/queue-settings.ts";
import { installFleet } from "../../node/simulated/fleet.ts";
import {
  ADMINISTRATOR,
  AUTHENTICATED,
  parseServiceAccountName,
  serviceAccountGroups,
} from "../../server/access/users.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { inProcessClient } from "./in-process.ts";
import { loadManifests, type Manifests } from "./manifests.ts";
import { keepStock, restock } from "./stock.ts";

export interface ClusterOptions extends ClientOptions {
  /** A virtual clock moves only by `clock.advance`. It starts now, or at the Date given. The default is `real`. */
  readonly clock?: "real" | "virtual" | Date;
  /** Simulated nodes: a short form such as `2xa100-8` or `3xcpu`, or a fleet file. There are none by default. */
  readonly nodes?: string | URL;
  /** Loaded before `manifests`. */
  readonly crds?: Manifests;
  readonly manifests?: Manifests;
  /** As `berth up --controllers`: `*,-scheduler` leaves one out, and `""` runs the API server alone. */
  readonly controllers?: string;
  readonly kubeVersion?: KubeVersion;
  /** Also serve extensions/v1beta1. */
  readonly oldApi?: boolean;
  readonly queue?: Partial<QueueSettings>;
  /** The default is any free one. */
  readonly port?: number;
}

export interface ClusterClock {
  now(this: void): Date;
  /** Moves a virtual clock on, letting everything settle at each timer on the way. */
  advance(this: void, span: Duration): Promise<void>;
}

export interface TestCluster extends AsyncDisposable {
  /** The administrator's, in process. */
  readonly client: Client;
  /** The administrator's, as self-contained text, for any client. */
  readonly kubeconfig: string;
  readonly url: string;
  readonly clock: ClusterClock;
  /** The path of a file that holds the kubeconfig until the cluster stops. */
  kubeconfigFile(this: void): string;
  /** A client with only the rights of this user, such as `system:serviceaccount:default:operator`. */
  clientAs(this: void, user: string, options?: ClientOptions & { readonly groups?: readonly string[] }): Client;
  /** Applies more manifests, and settles. */
  load(this: void, manifests: Manifests): Promise<void>;
  /** Resolves when no controller, and no reconciler of an in-process client, has anything to do at this instant. */
  settle(this: void): Promise<void>;
  stop(this: void): Promise<void>;
}

const OPTIONS = [
  ...CLIENT_OPTIONS,
  "clock",
  "nodes",
  "crds",
  "manifests",
  "controllers",
  "kubeVersion",
  "oldApi",
  "queue",
  "port",
] as const;

function virtualClockOf(choice: ClusterOptions["clock"]): VirtualClock | undefined {
  if (choice === undefined || choice === "real") return undefined;
  // Objects record whole seconds, so spans measured from their times are then exact.
  if (choice === "virtual") return new VirtualClock(Math.floor(Date.now() / 1000) * 1000);
  if (choice instanceof Date && !Number.isNaN(choice.getTime())) return new VirtualClock(choice.getTime());
  throw new TypeError('clock must be "real", "virtual" or a valid Date');
}

function clusterClock(
  virtual: VirtualClock | undefined,
  settle: () => Promise<void>,
  checkRunning: () => void,
): ClusterClock {
  let moving = Promise.resolve();
  return {
    now: () => new Date((virtual ?? systemClock).nowMs()),
    async advance(span) {
      if (!virtual) throw new Error('this cluster runs on real time; start it with { clock: "virtual" }');
      checkRunning();
      const spanMs = millisecondsOf(span);
      // One after another, so that spans add up and time never runs backwards.
      await (moving = moving.then(() => virtual.advance(spanMs, settle)));
    },
  };
}

/** Starts a Kubernetes control plane in this process and in memory. It resolves once that has settled. */
export async function startCluster(options: ClusterOptions = {}): Promise<TestCluster> {
  checkOptions("startCluster", options, OPTIONS);
  const { nodes, crds = [], manifests = [], controllers, kubeVersion, oldApi, queue = {}, port } = options;
  if (kubeVersion !== undefined && !KUBE_VERSIONS.includes(kubeVersion))
    throw new TypeError(`kubeVersion must be "${KUBE_VERSIONS.join('" or "')}"`);
  checkOptions("queue", queue, Object.keys(DEFAULT_QUEUE_SETTINGS) as (keyof QueueSettings)[]);
  if (nodes !== undefined && typeof nodes !== "string" && !(nodes instanceof URL))
    throw new TypeError(
      'nodes must be a fleet, such as "3xcpu" or "2xa100-8", or its file; Node objects go in manifests',
    );
  const virtual = virtualClockOf(options.clock);
  const fleet = nodes === undefined ? undefined : await readFleet(nodes instanceof URL ? fileURLToPath(nodes) : nodes);
  const queueSettings = { ...DEFAULT_QUEUE_SETTINGS, ...queue };
  const profile = JSON.stringify([kubeVersion, oldApi, controllers]);
  const plane = await startControlPlane({
    preload: (store) => restock(profile, store, (virtual ?? systemClock).nowMs()),
    clock: virtual,
    controllers,
    // A test counts its Jobs at the end, however far it has moved the clock.
    keptJobs: Infinity,
    kubeVersion,
    oldApi,
    port,
    queueSettings,
    reportError: reporterOf(options),
  });
  const client = inProcessClient(plane, ADMINISTRATOR, options);
  const kubeconfig = `${JSON.stringify(plane.kubeconfig, undefined, 2)}\n`;
  const settle = (): Promise<void> => plane.settle();
  const load = (more: Manifests): Promise<void> => loadManifests(client, more, settle);
  const stop = (): Promise<void> => plane.stop();
  const { signal } = plane.runtime;
  const checkRunning = (): void => {
    if (signal.aborted) throw new Error("the cluster has stopped");
  };
  try {
    await settle();
    keepStock(profile, plane.server.backend.store);
    if (fleet) await installFleet(plane.runtime, fleet);
    await load([crds, manifests]);
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    client,
    kubeconfig,
    url: plane.url,
    clock: clusterClock(virtual, settle, checkRunning),
    kubeconfigFile: lazy(() => {
      checkRunning();
      const folder = mkdtempSync(join(tmpdir(), "berth-"));
      signal.addEventListener("abort", () => rmSync(folder, { recursive: true, force: true }));
      const path = join(folder, "kubeconfig");
      writePrivateFile(path, kubeconfig);
      return path;
    }),
    clientAs(name, { groups = [], ...overrides } = {}) {
      const account = parseServiceAccountName(name);
      const implied = account ? serviceAccountGroups(account.namespace) : [];
      return inProcessClient(
        plane,
        { name, groups: [...groups, ...implied, AUTHENTICATED] },
        { ...options, ...overrides },
      );
    },
    load,
    settle,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
