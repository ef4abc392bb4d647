import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { CURRENT_VERSION, kubeBinary, type KubeVersion } from "./binaries.ts";
import { loopbackCertificate } from "./certificate.ts";
import { type Daemon, scratch, startDaemon } from "./process.ts";

export type Part = "controller-manager" | "scheduler";

export interface PartOptions {
  readonly version?: KubeVersion;
  /** Such as `["DRAPartitionableDevices=true"]`. */
  readonly featureGates?: readonly string[];
  /** For a single part; they come last, so they override the defaults. */
  readonly flags?: readonly string[];
}

export interface RealClusterOptions extends Omit<PartOptions, "flags"> {
  readonly parts?: readonly Part[];
  /** With this etcd, `sendInitialEvents` needs `--watch-cache=false`. */
  readonly apiServerFlags?: readonly string[];
}

export interface RealCluster {
  readonly kubeconfigPath: string;
  /** Holds `tls.crt` and `tls.key`, which serve 127.0.0.1. */
  readonly dir: string;
  readonly etcdUrl: string;
  readonly pids: readonly number[];
  /** Kills the API server, and resolves once another is ready in its place. */
  readonly restartApiServer: () => Promise<void>;
  readonly stop: () => Promise<void>;
}

const LEGACY_RESOURCES = ["deployments", "daemonsets", "replicasets", "networkpolicies", "podsecuritypolicies"];
const VERSION_FLAGS: Record<KubeVersion, readonly string[]> = {
  "1.34.3": [],
  "1.30.3": ["--runtime-config=resource.k8s.io/v1alpha2=true"],
  "1.17.5": [
    "--insecure-port=0",
    `--runtime-config=${LEGACY_RESOURCES.map((name) => `extensions/v1beta1/${name}=true,`).join("")}api/all=true`,
  ],
};
/** Lifts the client's rate limit, so that the peer runs at its best. */
const QPS = 5000;

function gateFlags({ version, featureGates = [] }: PartOptions): string[] {
  const gates = version === "1.30.3" ? ["DynamicResourceAllocation=true", ...featureGates] : featureGates;
  return gates.length > 0 ? [`--feature-gates=${gates.join(",")}`] : [];
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

function answersOk(client: typeof http | typeof https, url: string, options: https.RequestOptions): Promise<boolean> {
  return new Promise((resolve) => {
    client
      .get(url, { ...options, agent: false }, (reply) => resolve(reply.resume().statusCode === 200))
      .on("error", () => resolve(false));
  });
}

/** Runs one stock component against any API server, Berth's included. */
export function startPart(part: Part, kubeconfigPath: string, options: PartOptions = {}): Daemon {
  const binary = kubeBinary(`kube-${part}`, options.version);
  // A second list would be added to the first.
  const choosesControllers = options.flags?.some((flag) => flag.startsWith("--controllers="));
  return startDaemon(binary, [
    `--kubeconfig=${kubeconfigPath}`,
    "--leader-elect=false",
    "--secure-port=0",
    `--kube-api-qps=${QPS}`,
    `--kube-api-burst=${QPS}`,
    ...(options.version === "1.17.5" ? ["--port=0"] : []),
    ...(part === "controller-manager" && !choosesControllers ? ["--controllers=*,-nodelifecycle"] : []),
    ...gateFlags(options),
    ...(options.flags ?? []),
  ]);
}

/** Real Kubernetes on loopback: etcd, kube-apiserver and the parts asked for. */
export async function startRealCluster(options: RealClusterOptions = {}): Promise<RealCluster> {
  const { version = CURRENT_VERSION, parts = [], apiServerFlags = [] } = options;
  const folder = scratch();
  const write = (name: string, text: string): string => {
    writeFileSync(join(folder.dir, name), text, { mode: 0o600 });
    return join(folder.dir, name);
  };
  const daemons: Daemon[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
    folder.remove();
  };
  const [port, etcdPort, peerPort] = await freePorts(3);
  const [server, etcdUrl] = [`https://127.0.0.1:${port}`, `http://127.0.0.1:${etcdPort}`];
  const token = randomBytes(16).toString("hex");
  const { cert, key } = await loopbackCertificate();
  const [certPath, keyPath] = [write("tls.crt", cert), write("tls.key", key)];
  let apiServer: Daemon | undefined;
  const restartApiServer = async (): Promise<void> => {
    await apiServer?.stop();
    apiServer = startDaemon(kubeBinary("kube-apiserver", version), [
      `--etcd-servers=${etcdUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      `--secure-port=${port}`,
      `--cert-dir=${folder.dir}`,
      `--tls-cert-file=${certPath}`,
      `--tls-private-key-file=${keyPath}`,
      `--token-auth-file=${write("tokens.csv", `${token},admin,admin,system:masters\n`)}`,
      "--authorization-mode=RBAC",
      "--service-cluster-ip-range=10.96.0.0/16",
      "--allow-privileged",
      `--service-account-key-file=${certPath}`,
      `--service-account-signing-key-file=${keyPath}`,
      "--service-account-issuer=https://kubernetes.default.svc",
      ...gateFlags(options),
      ...VERSION_FLAGS[version],
      ...apiServerFlags,
    ]);
    daemons.push(apiServer);
    const credentials = { ca: cert, headers: { authorization: `Bearer ${token}` } };
    await apiServer.until(() => answersOk(https, `${server}/readyz`, credentials));
  };
  try {
    const etcd = startDaemon(kubeBinary("etcd", version), [
      `--data-dir=${join(folder.dir, "etcd")}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
    ]);
    daemons.push(etcd);
    await etcd.until(() => answersOk(http, `${etcdUrl}/version`, {}));
    await restartApiServer();
  } catch (error) {
    await stop();
    throw error;
  }
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "real",
    clusters: [{ name: "real", cluster: { server, "certificate-authority-data": btoa(cert) } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "real", context: { cluster: "real", user: "admin" } }],
  };
  const kubeconfigPath = write("kubeconfig", JSON.stringify(kubeconfig));
  const signing = [`--service-account-private-key-file=${keyPath}`, `--root-ca-file=${certPath}`];
  for (const part of parts) {
    daemons.push(startPart(part, kubeconfigPath, { ...options, flags: part === "controller-manager" ? signing : [] }));
  }
  return {
    etcdUrl,
    kubeconfigPath,
    dir: folder.dir,
    pids: daemons.map((daemon) => daemon.pid),
    restartApiServer,
    stop,
  };
}
