import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { berthBin, spawnBerth, startBerth } from "../harness/berth.ts";
import { kubectlPath } from "../harness/binaries.ts";
import type { Daemon } from "../harness/process.ts";
import { type Part, type RealCluster, startPart, startRealCluster } from "../harness/real-cluster.ts";
import { startKueue } from "./kueue.ts";

export type Mode = "embedded" | "operator";

/** One side of a race, started and ready for its workload. */
export interface Stack extends Pick<RealCluster, "kubeconfigPath" | "pids"> {
  stop(): Promise<unknown>;
  readonly launch?: () => Daemon;
}

const SETTLE_MS = 4000;
const STOCK: readonly Part[] = ["controller-manager", "scheduler"];

function joined(cluster: RealCluster, daemon: Daemon): Stack {
  return { ...cluster, pids: [...cluster.pids, daemon.pid], stop: () => daemon.stop().then(() => cluster.stop()) };
}

export async function startPeer(mode: Mode, workload: string): Promise<Stack> {
  if (workload === "start") return startRealCluster({ parts: STOCK });
  if (workload === "gangs") {
    const cluster = await startRealCluster({ parts: STOCK });
    return joined(cluster, await startKueue(cluster));
  }
  const cluster = await startRealCluster({ parts: mode === "operator" ? ["controller-manager"] : STOCK });
  await sleep(SETTLE_MS);
  return mode === "operator" ? { ...cluster, launch: () => startPart("scheduler", cluster.kubeconfigPath) } : cluster;
}

export async function startOurs(mode: Mode, workload: string): Promise<Stack> {
  // kube-scheduler preempts unasked.
  const flags = workload === "preemption" ? ["--preemption"] : [];
  if (mode === "embedded") {
    // The workloads play the kubelet, and renew no leases.
    const berth = await startBerth({ flags: ["--no-host-node", "--controllers", "*,-nodelifecycle", ...flags] });
    return { kubeconfigPath: berth.kubeconfigPath, pids: [berth.pid], stop: () => berth.stop() };
  }
  const cluster = await startRealCluster({ parts: ["controller-manager"] });
  const input = execFileSync(process.execPath, [berthBin, "install", "--crds"], { maxBuffer: 1 << 26 });
  execFileSync(kubectlPath(), ["--kubeconfig", cluster.kubeconfigPath, "apply", "--server-side", "-f", "-"], { input });
  await sleep(SETTLE_MS);
  const launch = (): Daemon =>
    spawnBerth(["operator", "--kubeconfig", cluster.kubeconfigPath, "--leader-elect=false", ...flags]);
  if (workload !== "gangs") return { ...cluster, launch };
  const operator = launch();
  await sleep(SETTLE_MS);
  return joined(cluster, operator);
}
