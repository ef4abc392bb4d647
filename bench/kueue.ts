import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kubectlPath } from "../harness/binaries.ts";
import { type Daemon, startDaemon } from "../harness/process.ts";
import { freePorts, type RealCluster } from "../harness/real-cluster.ts";
import type { Client } from "./client.ts";
import { GPU } from "./fixtures.ts";

const API_VERSION = "kueue.x-k8s.io/v1beta2";
/** Kueue reads this fixed path. */
const METRICS_CERTS = "/etc/kueue/metrics/certs";
const SETTLE_MS = 12_000;

/** Runs the Kueue 0.19 binary that KUEUE_BIN names, with the CRDs in KUEUE_CRDS and its rate limits lifted. */
export async function startKueue({ dir, kubeconfigPath }: RealCluster): Promise<Daemon> {
  const { KUEUE_BIN, KUEUE_CRDS } = process.env;
  if (!KUEUE_BIN || !KUEUE_CRDS) throw new Error("set KUEUE_BIN and KUEUE_CRDS to race against Kueue");
  const kubectl = (...args: string[]): unknown =>
    execFileSync(kubectlPath(), ["--kubeconfig", kubeconfigPath, ...args]);
  kubectl("apply", "--server-side", "-f", KUEUE_CRDS);
  kubectl("wait", "--for", "condition=established", "crd", "--all");
  await sleep(3000);
  mkdirSync(METRICS_CERTS, { recursive: true });
  for (const name of ["tls.crt", "tls.key"]) copyFileSync(join(dir, name), join(METRICS_CERTS, name));
  const [health, metrics, webhook] = await freePorts(3);
  const config = {
    apiVersion: `config.${API_VERSION}`,
    kind: "Configuration",
    leaderElection: { leaderElect: false },
    health: { healthProbeBindAddress: `127.0.0.1:${health}` },
    metrics: { bindAddress: `127.0.0.1:${metrics}` },
    webhook: { host: "127.0.0.1", port: webhook, certDir: dir },
    internalCertManagement: { enable: false },
    featureGates: { VisibilityOnDemand: false },
    integrations: { frameworks: ["batch/job"] },
    clientConnection: { qps: 5000, burst: 5000 },
    controller: { groupKindConcurrency: { "Job.batch": 20, "Workload.kueue.x-k8s.io": 20 } },
  };
  const configPath = join(dir, "kueue.json");
  writeFileSync(configPath, JSON.stringify(config));
  const kueue = startDaemon(KUEUE_BIN, ["--config", configPath, "--zap-log-level=error"], {
    KUBECONFIG: kubeconfigPath,
  });
  const settledAtMs = Date.now() + SETTLE_MS;
  await kueue.until(() => Date.now() > settledAtMs);
  return kueue;
}

export async function createKueueQueue(api: Client, gpus: number): Promise<void> {
  const make = (path: string, kind: string, spec: object): Promise<unknown> =>
    api.call("POST", `/apis/${API_VERSION}/${path}`, {
      apiVersion: API_VERSION,
      kind,
      metadata: { name: "default" },
      spec,
    });
  const resources = [
    { name: "cpu", nominalQuota: gpus * 8 },
    { name: GPU, nominalQuota: gpus },
  ];
  await make("resourceflavors", "ResourceFlavor", {});
  await make("clusterqueues", "ClusterQueue", {
    namespaceSelector: {},
    resourceGroups: [{ coveredResources: ["cpu", GPU], flavors: [{ name: "default", resources }] }],
  });
  await make("namespaces/bench/localqueues", "LocalQueue", { clusterQueue: "default" });
  await sleep(1000);
}
