import { DEFAULT_SCHEDULER_NAME, SCHEDULER_NAME } from "../api/berth/names.ts";
import { lazy } from "../api/lazy.ts";
import { memoize } from "../api/memo.ts";
import type { Runtime } from "../client/runtime.ts";
import { controllers, selectControllers, type Controller, type ControllerOptions } from "../controllers/index.ts";
import type { DeviceTest } from "../controllers/options.ts";
import { startDispatcher } from "../dispatch/index.ts";
import type { JobKind } from "../model/job-kinds/table.ts";
import type { QueueSettings } from "../model/queue-settings.ts";
import { startGpuClasses } from "../node/gpu-classes.ts";
import { startRendezvous } from "../node/rendezvous.ts";
import { startSimulatedNodes } from "../node/simulated/index.ts";
import type { Credentials } from "../server/access/credentials.ts";
import { startClientSigner } from "../server/access/signer.ts";
import { submitterOf } from "../server/access/submitter.ts";
import type { ServerContext } from "../server/extension.ts";

interface PartOptions {
  readonly queueSettings?: QueueSettings;
  readonly jobKinds?: readonly JobKind[] | undefined;
  readonly agents?: object | undefined;
  readonly nodeGraceMs?: number;
  readonly keptJobs?: number;
}

/** It may return a promise for the end of the steps of its start that hold the thread for long. */
type Part = (
  runtime: Runtime,
  server: ServerContext,
  credentials: Credentials,
  options: PartOptions,
) => Promise<void> | void;

const NOBODY = { name: "system:anonymous", groups: [] };

const loadDeviceTest = lazy(async (): Promise<DeviceTest> => {
  const compile = memoize((await import("../cel/devices.ts")).compileDeviceSelector);
  return (expression, driver, device) => compile(expression).matches(driver, device) === true;
});

function controllerOptions(
  { tokens, kubeVersion, lostCommits }: ServerContext,
  { authority }: Credentials,
): ControllerOptions {
  return {
    kubeVersion,
    lostCommits,
    loadDeviceTest,
    rootCa: authority.cert,
    signSecretToken: (account, secret) => tokens.signForSecret(account, secret),
  };
}

/** What `--controllers` chooses among: the stock controllers, and the parts that only Berth has. */
const PARTS: Readonly<Record<string, Part>> = {
  ...Object.fromEntries(
    Object.entries(controllers).map(([name, start]: [string, Controller]): [string, Part] => [
      name,
      (runtime, server, credentials, { nodeGraceMs, keptJobs }) =>
        start(runtime, { ...controllerOptions(server, credentials), nodeGraceMs, keptJobs }),
    ]),
  ),
  csrsigning: (runtime, _, { authority }) => startClientSigner(runtime, authority),
  scheduler: (runtime, server, _, { queueSettings: settings, jobKinds, agents }) =>
    startDispatcher(runtime, {
      schedulerNames: [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME],
      settings,
      jobKinds,
      leavesWrappers: agents !== undefined,
      asAuthor: (wrapper) => server.clusterAs(submitterOf(wrapper) ?? NOBODY),
    }),
  "gpu-classes": startGpuClasses,
  rendezvous: startRendezvous,
  "simulated-nodes": startSimulatedNodes,
};

export function selectParts(list: string): Part[] {
  return selectControllers(list, PARTS);
}
