import { mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../api/errors.ts";
import type { KubeVersion } from "../../api/kube-version.ts";
import { lazy } from "../../api/lazy.ts";
import { hostAndPort, LOOPBACK } from "../../api/network/address.ts";
import { podSecurityPolicies } from "../../api/resources.ts";
import { parsePortRange, type PortRange, PortRangeVar } from "../../flags/index.ts";
import { installHostClasses, markHostAbsent } from "../../node/host/registration.ts";
import { installFleet } from "../../node/simulated/fleet.ts";
import { parseServiceRanges } from "../../server/services/cluster-ips.ts";
import { confirmIncoming, incomingOffer } from "../../store/incoming.ts";
import { DATABASE_FILE } from "../../store/folder-layout.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { linkTo } from "../../ui/links.ts";
import { startControlPlane } from "../control-plane.ts";
import { openOwnPage } from "../dashboard.ts";
import { type DoorFlags, doorsOf, openIngress, openMetrics } from "../doors.ts";
import { asUsage, Failure } from "../exit-codes.ts";
import { serveHealthProbe } from "../health-probe.ts";
import { readJobKinds } from "../job-kinds-flag.ts";
import type { RuntimeConfig } from "../flag-values.ts";
import { announceServer, defaultDataDir } from "../local-servers.ts";
import { nodeSettingsOf } from "../node-flags.ts";
import type { NodeFlags } from "../node-options.ts";
import { selectParts } from "../parts.ts";
import { type QueueFlags, queueSettingsOf } from "../queue-flags.ts";
import { interruption } from "../signals.ts";
import { printable, reportError, say } from "../terminal.ts";
import { valueOf } from "../typed-flags.ts";
import {
  collectSoonerOnceLarge,
  leaveMarkingToHelpers,
  lowerHelpersPriority,
  optimiseCheaply,
  prepareToRead,
} from "../v8-tuning.ts";

interface UpOptions extends QueueFlags, NodeFlags, DoorFlags {
  readonly dataDir?: string;
  readonly inMemory?: boolean;
  readonly port: number;
  /** In seconds. */
  readonly nodeMonitorGracePeriod?: number;
  readonly keepFinishedJobs?: number;
  readonly writeKubeconfig?: string;
  readonly hostNode: boolean;
  readonly ui: boolean;
  readonly uiPort?: number;
  readonly simulate?: string;
  readonly controllers: string;
  readonly runtimeConfig?: RuntimeConfig;
  readonly kubeVersion: KubeVersion;
  readonly serviceClusterIpRange?: string;
  readonly serviceNodePortRange?: readonly string[];
}

/** A part may be waiting for something that only a client can mend, such as a webhook. */
const LONGEST_WARMING_MS = 3000;
/** Nodes renew their leases every ten seconds. */
const SHORTEST_NODE_GRACE_SECONDS = 15;

function writeKubeconfig(path: string, kubeconfig: object): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writePrivateFile(path, `${JSON.stringify(kubeconfig, undefined, 2)}\n`);
  } catch (error) {
    throw new Error(`cannot write the kubeconfig ${path}: ${messageOf(error)}`, { cause: error });
  }
}

function nodePortsOf(texts: readonly string[] | undefined): PortRange | undefined {
  const range = parsePortRange(valueOf("--service-node-port-range", new PortRangeVar(), texts));
  // In a Service, zero means that there is no node port.
  if (range?.last === 0) throw new Failure("usage", "--service-node-port-range: the range holds no port above 0");
  return range && { first: Math.max(range.first, 1), last: range.last };
}

const whenInterrupted = lazy(() => interruption(["SIGINT", "SIGTERM", "SIGHUP"]));

export async function up(options: UpOptions): Promise<void> {
  for (let next: UpOptions | undefined = options; next;) next = await serve(next);
}

/** Never resolves for a folder that cannot be watched: a restore then asks for the server to be stopped. */
function restoreOffered(dataDir: string | undefined, signal: AbortSignal): Promise<"restore"> {
  return new Promise((resolve) => {
    if (dataDir === undefined) return;
    incomingOffer(dataDir, signal).then(
      () => resolve("restore"),
      (error: unknown) => reportError("watching for `berth restore`", error),
    );
  });
}

/** Runs until it is interrupted, or until a restore waits: then it resolves to the options to start again with. */
async function serve(options: UpOptions): Promise<UpOptions | undefined> {
  const { port, controllers, hostNode, simulate, kubeVersion } = options;
  if (options.dataDir === "") throw new Failure("usage", "--data-dir is empty; name a folder, or use --in-memory");
  const queueSettings = queueSettingsOf(options);
  const jobKinds = await readJobKinds(options.jobKinds);
  const hasAgents = options.dispatcher || options.agentConfigs;
  const agents = hasAgents ? await (await import("../agents-flag.ts")).connectAgents(options) : undefined;
  const nodeSettings = await nodeSettingsOf(options);
  const { bindAddress, ingress, metrics } = await doorsOf(options);
  const graceSeconds = options.nodeMonitorGracePeriod;
  if (graceSeconds && graceSeconds < SHORTEST_NODE_GRACE_SECONDS)
    throw new Failure(
      "usage",
      `--node-monitor-grace-period: under ${SHORTEST_NODE_GRACE_SECONDS}s, healthy nodes would be lost`,
    );
  const { serviceClusterIpRange: ranges } = options;
  if (ranges !== undefined) asUsage(() => parseServiceRanges(ranges));
  asUsage(() => selectParts(controllers));
  const fleet = simulate === undefined ? undefined : await (await import("../fleet-flag.ts")).readFleet(simulate);
  const dataDir = options.inMemory ? undefined : resolve(options.dataDir ?? defaultDataDir());
  const interrupted = whenInterrupted();
  const services = {
    serviceIpRange: options.serviceClusterIpRange,
    nodePortRange: nodePortsOf(options.serviceNodePortRange),
    apiPort: port || undefined,
  };
  const finishReading = dataDir ? prepareToRead(join(dataDir, DATABASE_FILE)) : undefined;
  const plane = await startControlPlane({
    ...services,
    dataDir,
    port,
    controllers,
    hostNode,
    nodeSettings,
    bindAddress,
    nodeGraceMs: graceSeconds && graceSeconds * 1000,
    keptJobs: options.keepFinishedJobs,
    oldApi: options.runtimeConfig?.oldApi,
    kubeVersion,
    queueSettings,
    jobKinds,
    agents,
    reportError,
  }).catch((error: unknown) => {
    if (!hasCode(error, "EADDRINUSE")) throw error;
    throw new Failure(
      "refused",
      `port ${port} is taken; choose another with --port (0 takes any free one), or stop what listens there`,
    );
  });
  try {
    if (options.healthProbeListenAddr) await serveHealthProbe(options.healthProbeListenAddr, plane.runtime.signal);
    if (!options.runtimeConfig?.oldApi && [...plane.server.context.state.list(podSecurityPolicies)].length > 0)
      say(
        "the data folder holds PodSecurityPolicies, which are enforced only with --runtime-config extensions/v1beta1=true",
      );
    if (dataDir && !hostNode) await markHostAbsent(plane.runtime, dataDir);
    if (!hostNode) await installHostClasses(plane.runtime);
    const ingressUrl = ingress && (await openIngress(plane, ingress, { nodeIp: nodeSettings.address }));
    const metricsUrl = metrics && (await openMetrics(plane, metrics));
    if (fleet) await installFleet(plane.runtime, fleet);
    await Promise.race([plane.warm, sleep(LONGEST_WARMING_MS, undefined, { ref: false })]);
    finishReading?.();
    const page = options.ui ? await openOwnPage(plane, new URL(plane.url).host, options.uiPort) : undefined;
    let kubeconfigPath = options.writeKubeconfig && resolve(options.writeKubeconfig);
    let announcedPath: string | undefined;
    try {
      announcedPath = announceServer(plane.kubeconfig, Number(new URL(plane.url).port), dataDir, page);
    } catch (error) {
      if (!kubeconfigPath) throw new Error(`${messageOf(error)}; set XDG_STATE_HOME, or use --write-kubeconfig FILE`);
      reportError("client commands will need --kubeconfig", error);
    }
    // Scripts wait for this file, so it comes last.
    if (kubeconfigPath) writeKubeconfig(kubeconfigPath, plane.kubeconfig);
    kubeconfigPath ||= announcedPath;
    const lines = [
      `Berth is ready at ${plane.url}`,
      `  state    ${dataDir ?? "in memory; jobs end when Berth does"}`,
      `  nodes    ${[hostNode && "this machine", fleet && `${fleet.length} simulated`].filter(Boolean).join(" and ") || "none added"}`,
      ...(bindAddress === LOOPBACK
        ? []
        : [
            `  network  ${hostAndPort(bindAddress, Number(new URL(plane.url).port))}; add a machine with \`berth node invite\``,
          ]),
      // A link gives the administrator's rights, so none goes into a log.
      ...(page
        ? [
            `  page     ${process.stdout.isTTY ? linkTo(page, Date.now()) : `${page.url} (\`berth ui\` prints a link to it)`}`,
          ]
        : []),
      ...(ingressUrl ? [`  ingress  ${ingressUrl}`] : []),
      ...(metricsUrl ? [`  metrics  ${metricsUrl}`] : []),
      `  kubectl  export KUBECONFIG=${kubeconfigPath}`,
      ...(hostNode
        ? [`  try      ${process.env.npm_command === "exec" ? "npx " : ""}berth submit --wait -- echo hello`]
        : []),
    ];
    console.log(lines.map(printable).join("\n"));
    // Only now: a changed flag makes Node compile its own modules afresh, which would slow the start.
    optimiseCheaply();
    lowerHelpersPriority();
    leaveMarkingToHelpers();
    collectSoonerOnceLarge();
    if (dataDir) confirmIncoming(dataDir);
    if ((await Promise.race([interrupted, restoreOffered(dataDir, plane.runtime.signal)])) === "restore") {
      console.log("Restarting with the restored backup.");
      return { ...options, port: Number(new URL(plane.url).port), uiPort: page && Number(new URL(page.url).port) };
    }
  } finally {
    await plane.stop();
    for (const agent of agents?.values() ?? []) agent.close();
  }
  console.log(hostNode && dataDir ? "Stopped. Running jobs carry on, and are adopted at the next start." : "Stopped.");
  return undefined;
}
