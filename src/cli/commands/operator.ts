import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { SCHEDULER_NAME } from "../../api/berth/names.ts";
import { sleep } from "../../api/clock.ts";
import { createRuntime } from "../../client/create-runtime.ts";
import { currentContext, type Kubeconfig, loadKubeconfig } from "../../client/kubeconfig.ts";
import { connect } from "../../client/remote.ts";
import type { Runtime } from "../../client/runtime.ts";
import { Election, leaseTimesOf } from "../../operator/election.ts";
import { lead } from "../../operator/index.ts";
import { createLog, faultReporter } from "../../operator/log.ts";
import { Metrics } from "../../operator/metrics.ts";
import { LEASE_NAME } from "../../operator/names.ts";
import { observing } from "../../operator/observer.ts";
import { requireInstallation } from "../../operator/preflight.ts";
import { catchUp, mirrored, warmUp } from "../../operator/standby.ts";
import type { Issuer } from "../../operator/webhook/certificates.ts";
import { connectAgents } from "../agents-flag.ts";
import { Failure } from "../exit-codes.ts";
import type { ListenAddress } from "../flag-values.ts";
import { serveHealthProbe, serveUsualHealthProbe } from "../health-probe.ts";
import { readJobKinds } from "../job-kinds-flag.ts";
import { type QueueFlags, queueSettingsOf } from "../queue-flags.ts";
import { withRemoteRuntime } from "../session.ts";
import { interruption } from "../signals.ts";
import { printable } from "../terminal.ts";
import { lowerHelpersPriority, optimiseCheaply } from "../v8-tuning.ts";

interface OperatorOptions extends QueueFlags {
  readonly master?: string;
  readonly trustWrapperAuthors?: boolean;
  readonly kubeconfig?: string;
  readonly namespace: string;
  readonly leaderElect: boolean;
  readonly leaderElectResourceNamespace?: string;
  /** In seconds. */
  readonly leaderElectLeaseDuration: number;
  readonly webhookListenAddr?: ListenAddress;
  readonly schedulerName?: readonly string[];
  readonly observe?: boolean;
  readonly logLevel: string;
}

function withServer(config: Kubeconfig, server: string | undefined): Kubeconfig {
  if (!server) return config;
  if (!/^https?:\/\//.test(server) || !URL.canParse(server))
    throw new Failure("usage", `--master is "${server}"; it must be a URL such as https://127.0.0.1:6443`);
  return {
    ...config,
    clusters: config.clusters?.map(({ name, cluster }) => ({ name, cluster: { ...cluster, server } })),
  };
}

/** The authority's key is thrown away, so that it vouches for this one certificate alone. */
const issue: Issuer = async (hosts, validMs) => {
  const { createAuthority, issueCertificate } = await import("../../server/access/certificates.ts");
  const authority = await createAuthority(`berth-webhook-${randomUUID()}`);
  return {
    ...(await issueCertificate(authority, { commonName: "berth-webhook", hosts }, validMs)),
    authority: authority.cert,
  };
};

/** `direct` carries what any replica may do. What only the leader may goes over other connections, through the fence. */
async function run(direct: Runtime, config: Kubeconfig, options: OperatorOptions): Promise<void> {
  const { clock } = direct;
  const { namespace, observe: isObserving = false, webhookListenAddr: address, healthProbeListenAddr: probe } = options;
  const log = createLog(options.logLevel);
  const metrics = new Metrics(clock);
  const reportError = faultReporter(log, clock, () => metrics.faults.inc());
  const stopping = new AbortController();
  const { signal } = stopping;
  const lease = { namespace: options.leaderElectResourceNamespace ?? namespace, name: LEASE_NAME };
  const times = leaseTimesOf(options.leaderElectLeaseDuration);
  const leaseCluster = connect(config, clock, { timeoutMs: times.requestMs });
  const election =
    options.leaderElect && !isObserving
      ? new Election(
          { cluster: leaseCluster, clock, signal, reportError },
          lease,
          `${hostname()}_${randomUUID()}`,
          times,
        )
      : undefined;
  const fence = (): number | undefined => {
    const leftMs = election?.fence();
    metrics.writes.inc();
    return leftMs;
  };
  const jobKinds = await readJobKinds(options.jobKinds);
  const agents = await connectAgents(options, { fence, dropsManagedFields: true });
  const cluster = connect(config, clock, { fence, dropsManagedFields: true });
  const basis = { cluster, clock, signal, reportError };
  const runtime = isObserving
    ? observing(basis, (intent) => process.stdout.write(`${printable(JSON.stringify(intent))}\n`))
    : createRuntime(basis);
  const interrupted = interruption().then(() => stopping.abort());
  try {
    const settings = queueSettingsOf(options);
    await requireInstallation(cluster, settings, !isObserving);
    const webhook =
      address &&
      (await (
        await import("../../operator/webhook/index.ts")
      ).serveWebhook({ ...direct, reportError }, { address, namespace, jobKinds, issue }));
    let isWarm = false;
    const status = { isReady: () => isWarm && webhook?.isReady !== false, scrape: () => metrics.scrape() };
    if (probe === undefined) await serveUsualHealthProbe(direct.signal, status, (message) => log.warn(message));
    else if (probe) await serveHealthProbe(probe, direct.signal, status);

    const start = async (hasStoodBy: boolean): Promise<void> => {
      if (hasStoodBy) await catchUp(runtime);
      log.info({ server: currentContext(config).cluster.server }, isObserving ? "observing" : "dispatching");
      await lead(runtime, {
        log,
        metrics,
        jobKinds,
        agents,
        isObserving,
        schedulerNames: [...new Set([SCHEDULER_NAME, ...(options.schedulerName ?? [])])],
        settings,
        stateNamespace: namespace,
        trustsAuthors: options.trustWrapperAuthors === true,
      });
      await mirrored(runtime);
      isWarm = true;
    };
    let hasStoodBy = false;
    await election?.win((leader) => {
      log.info({ leader }, "standing by");
      hasStoodBy = true;
      void warmUp(runtime).then(() => (isWarm = true));
    });
    const ended = election?.hold() ?? interrupted;
    await Promise.race([ended, signal.aborted || start(hasStoodBy).then(() => ended)]);
    if (!signal.aborted) throw new Error(`lost the lease ${LEASE_NAME}; exiting so that only one operator dispatches`);
    // Writes under way must land before a successor reads the cluster.
    const haveLanded = runtime.activity.settle().then(() => true);
    if (await Promise.race([haveLanded, sleep(clock, times.requestMs, direct.signal)])) await election?.resign();
  } finally {
    stopping.abort();
    for (const connection of [cluster, leaseCluster, ...(agents?.values() ?? [])]) connection.close();
  }
}

export async function operator(options: OperatorOptions): Promise<void> {
  if (options.observe && (options.webhookListenAddr || options.dispatcher))
    throw new Failure(
      "usage",
      "--observe writes nothing, so it goes with neither --webhook-listen-addr nor --dispatcher",
    );
  const config = withServer(await loadKubeconfig(options.kubeconfig || undefined), options.master);
  optimiseCheaply();
  lowerHelpersPriority();
  await withRemoteRuntime(config, (direct) => run(direct, config, options));
}
