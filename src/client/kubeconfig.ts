import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve, sep } from "node:path";
import { messageOf } from "../api/errors.ts";
import { isJsonObject } from "../api/json.ts";
import { hostAndPort } from "../api/network/address.ts";

export interface ClusterEntry {
  readonly server?: string;
  readonly "certificate-authority"?: string;
  readonly "certificate-authority-data"?: string;
  readonly "insecure-skip-tls-verify"?: boolean;
  readonly "tls-server-name"?: string;
  readonly "proxy-url"?: string;
  readonly extensions?: readonly { readonly name: string; readonly extension?: unknown }[];
}

/** A program that prints a credential. */
export interface ExecEntry {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly installHint?: string;
  readonly provideClusterInfo?: boolean;
  readonly interactiveMode?: "Never" | "IfAvailable" | "Always";
}

export interface UserEntry {
  readonly "client-certificate"?: string;
  readonly "client-certificate-data"?: string;
  readonly "client-key"?: string;
  readonly "client-key-data"?: string;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly exec?: ExecEntry | null;
  readonly "auth-provider"?: unknown;
  readonly as?: string;
  readonly "as-uid"?: string;
  readonly "as-groups"?: readonly string[];
  readonly "as-user-extra"?: Readonly<Record<string, readonly string[]>>;
}

export interface Kubeconfig {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly "current-context"?: string;
  readonly clusters?: readonly { readonly name: string; readonly cluster: ClusterEntry }[];
  readonly users?: readonly { readonly name: string; readonly user: UserEntry }[];
  readonly contexts?: readonly {
    readonly name: string;
    readonly context: { readonly cluster: string; readonly user?: string; readonly namespace?: string };
  }[];
}

/** What the current context selects. */
export interface Context {
  readonly cluster: ClusterEntry & { readonly server: string };
  readonly user: UserEntry;
  readonly namespace: string;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];
const TEXT_FIELDS = [
  ...PATH_FIELDS.flatMap((name) => [name, `${name}-data`]),
  ..."server tls-server-name proxy-url token username password as as-uid cluster user namespace".split(" "),
];

/** The given file; else the files of `KUBECONFIG`, merged; else `~/.kube/config`; else this pod's service account. */
export async function loadKubeconfig(path?: string, env: NodeJS.ProcessEnv = process.env): Promise<Kubeconfig> {
  if (path !== undefined) return readKubeconfig(path);
  const candidates = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(homedir(), ".kube", "config")];
  const configs = await Promise.all(candidates.filter((candidate) => existsSync(candidate)).map(readKubeconfig));
  if (configs.length === 0) return inClusterConfig(env, candidates);
  // The first entry of a name wins, as it does in a look-up.
  return {
    "current-context": configs.find((config) => config["current-context"])?.["current-context"],
    clusters: configs.flatMap((config) => config.clusters ?? []),
    users: configs.flatMap((config) => config.users ?? []),
    contexts: configs.flatMap((config) => config.contexts ?? []),
  };
}

export function currentContext(config: Kubeconfig): Context {
  const named = <Entry extends { readonly name: string }>(
    what: string,
    entries: readonly Entry[] | undefined,
    name: string,
  ): Entry => {
    const entry = entries?.find((candidate) => candidate.name === name);
    if (entry === undefined) throw new Error(`the kubeconfig has no ${what} named ${JSON.stringify(name)}`);
    return entry;
  };
  if (!config["current-context"])
    throw new Error("the kubeconfig has no current-context; choose one with `kubectl config use-context`");
  const { context } = named("context", config.contexts, config["current-context"]);
  const { cluster } = named("cluster", config.clusters, context.cluster);
  const user = context.user ? named("user", config.users, context.user).user : {};
  // Ignoring it would connect as somebody else.
  if (user["auth-provider"])
    throw new Error('the kubeconfig uses "auth-provider", which Berth does not support; use an exec plugin');
  if (!cluster.server || !URL.canParse(cluster.server))
    throw new Error(`cluster ${JSON.stringify(context.cluster)} in the kubeconfig has no server URL`);
  return { cluster: { ...cluster, server: cluster.server }, user, namespace: context.namespace || "default" };
}

/** A kubeconfig of one context. */
function kubeconfigFor(
  name: string,
  cluster: ClusterEntry,
  userName: string,
  user: UserEntry,
  namespace?: string,
): Kubeconfig {
  return {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name, context: { cluster: name, user: userName, namespace } }],
  };
}

/** A self-contained kubeconfig for the holder of a client certificate and key, given in PEM. */
export function certificateKubeconfig(
  cluster: ClusterEntry,
  userName: string,
  { cert, key }: { readonly cert: string; readonly key: string },
  namespace?: string,
): Kubeconfig {
  return kubeconfigFor(
    "berth",
    cluster,
    userName,
    { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) },
    namespace,
  );
}

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  try {
    return await parseKubeconfig(readFileSync(path), dirname(path));
  } catch (error) {
    throw new Error(`cannot read the kubeconfig ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** The files that it names are found from `folder`. */
export async function parseKubeconfig(text: string | Uint8Array, folder: string): Promise<Kubeconfig> {
  const { parseYaml } = await import("../api/codec/yaml.ts");
  const config = parseYaml(text) ?? {};
  if (!isJsonObject(config)) throw new Error("it is not a kubeconfig");
  for (const [list, member] of [
    ["clusters", "cluster"],
    ["users", "user"],
    ["contexts", "context"],
  ] as const) {
    const entries = config[list] ?? [];
    if (!Array.isArray(entries) || !entries.every(isJsonObject))
      throw new Error(`"${list}" must be a list of named entries`);
    for (const [index, entry] of entries.entries()) {
      checkTexts(entry, `${list}[${index}].`, ["name"]);
      checkTexts(entry[member], `${list}[${index}].${member}.`, TEXT_FIELDS);
      entry[member] = withAbsolutePaths(entry[member], folder);
    }
  }
  checkTexts(config, "", ["current-context"]);
  return config;
}

/** YAML reads `name: 123` or `token: no` as other than text. */
function checkTexts(holder: unknown, where: string, names: readonly string[]): void {
  if (!isJsonObject(holder)) return;
  const wrong = names.find((name) => typeof (holder[name] ?? "") !== "string");
  if (wrong) throw new Error(`${where}${wrong} must be text; put it in quotes`);
}

function withAbsolutePaths(entry: unknown, folder: string): object {
  const absolute = (name: string, value: unknown): unknown => {
    if (name === "exec" && isJsonObject(value)) return withAbsolutePaths(value, folder);
    if (typeof value !== "string" || value === "") return value;
    // A bare command is looked up on the PATH.
    const isPath = name === "command" ? value.includes(sep) : PATH_FIELDS.includes(name);
    return isPath ? resolve(folder, value) : value;
  };
  const fields = Object.entries(isJsonObject(entry) ? entry : {});
  return Object.fromEntries(fields.map(([name, value]) => [name, absolute(name, value)]));
}

/** A certificate or key, given in the kubeconfig or in a file that it names. */
export function pemOf(data: string | undefined, path: string | undefined): Buffer | undefined {
  return data ? Buffer.from(data, "base64") : path ? readFileSync(path) : undefined;
}

function inClusterConfig(
  { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port }: NodeJS.ProcessEnv,
  tried: readonly string[],
): Kubeconfig {
  if (!host || !port)
    throw new Error(`no kubeconfig at ${tried.join(" or ")}, and this is not a pod; name one with --kubeconfig`);
  const cluster = {
    server: `https://${hostAndPort(host, port)}`,
    "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt`,
  };
  const namespace = readFileSync(`${SERVICE_ACCOUNT}/namespace`, "utf8").trim();
  return kubeconfigFor("in-cluster", cluster, "service-account", { tokenFile: `${SERVICE_ACCOUNT}/token` }, namespace);
}
