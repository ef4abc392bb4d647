/** Runs a kubeconfig's credential plugin, by the protocol of client.authentication.k8s.io. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { hasCode, messageOf } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import { type ClusterEntry, type ExecEntry, pemOf } from "../kubeconfig.ts";
import type { Proof } from "./credentials.ts";

const V1 = "client.authentication.k8s.io/v1";
const V1BETA1 = "client.authentication.k8s.io/v1beta1";
const CLUSTER_EXTENSION = "client.authentication.k8s.io/exec";
/** With nobody at a terminal, a plugin that takes this long is stuck. */
const UNATTENDED_LIMIT_MS = 120_000;
const MOST_OUTPUT_BYTES = 1 << 20;

function isInteractive({ apiVersion, interactiveMode }: ExecEntry): boolean {
  if (interactiveMode === undefined && apiVersion === V1) throw new Error(`${V1} needs interactiveMode`);
  if (interactiveMode === "Always" && !process.stdin.isTTY) throw new Error("it needs a terminal, and there is none");
  return interactiveMode !== "Never" && process.stdin.isTTY === true;
}

function clusterInfoOf(cluster: ClusterEntry): object {
  const authority = pemOf(cluster["certificate-authority-data"], cluster["certificate-authority"]);
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": authority?.toString("base64"),
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

async function outputOf(
  exec: ExecEntry,
  cluster: ClusterEntry,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<string> {
  const { apiVersion, command } = exec;
  if (!command) throw new Error("it names no command");
  if (apiVersion !== V1 && apiVersion !== V1BETA1) throw new Error(`its apiVersion must be ${V1} or ${V1BETA1}`);
  const interactive = isInteractive(exec);
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfoOf(cluster) : undefined };
  const child = spawn(command, exec.args ?? [], {
    env: {
      ...env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }),
    },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    signal,
  });
  const giveUp = (): void => {
    child.kill("SIGKILL");
    child.stdout.destroy();
  };
  const deadline = interactive ? undefined : setTimeout(giveUp, UNATTENDED_LIMIT_MS);
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    if ((output += text).length > MOST_OUTPUT_BYTES) giveUp();
  });
  await once(child, "close").finally(() => clearTimeout(deadline));
  if (output.length > MOST_OUTPUT_BYTES) throw new Error("it printed more than 1 MiB");
  if (child.exitCode !== 0) throw new Error(`it ended with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
  return output;
}

async function proofIn(output: string, apiVersion: string | undefined): Promise<Proof> {
  const { parseYaml } = await import("../../api/codec/yaml.ts");
  let reply: unknown;
  try {
    reply = parseYaml(Buffer.from(output));
  } catch {
    // The parser would quote the output, which may hold a secret.
    throw new Error("its output is not JSON");
  }
  if (!isJsonObject(reply) || reply.kind !== "ExecCredential" || reply.apiVersion !== apiVersion)
    throw new Error(`its output is not an ExecCredential of ${apiVersion}`);
  const status = isJsonObject(reply.status) ? reply.status : {};
  const [token, cert, key, expiry] = ["token", "clientCertificateData", "clientKeyData", "expirationTimestamp"].map(
    (field) => (typeof status[field] === "string" && status[field]) || undefined,
  );
  if (!token && !cert && !key) throw new Error("it gave neither a token nor a certificate");
  if (!cert !== !key) throw new Error("it gave only one of a certificate and its key");
  const staleAtMs = expiry ? Date.parse(expiry) : Infinity;
  if (Number.isNaN(staleAtMs)) throw new Error("its expirationTimestamp is not a time");
  return { authorization: token && `Bearer ${token}`, cert, key, staleAtMs };
}

export async function runPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Proof> {
  try {
    return await proofIn(await outputOf(exec, cluster, env, signal), exec.apiVersion);
  } catch (error) {
    const cause = hasCode(error, "ENOENT") ? `${messageOf(error)}. ${exec.installHint ?? ""}`.trim() : messageOf(error);
    throw new Error(`the kubeconfig's exec plugin ${JSON.stringify(exec.command ?? "")} failed: ${cause}`);
  }
}
