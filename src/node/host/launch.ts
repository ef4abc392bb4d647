import { homedir } from "node:os";
import { resolve } from "node:path";
import { ignoreNotFound } from "../../api/errors.ts";
import { getOwn } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { milliValue } from "../../api/quantity.ts";
import { configMaps, secrets } from "../../api/resources.ts";
import type { Container, EnvVarSource, Pod, ResourceFieldSelector } from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import type { Machine } from "./machine.ts";
import type { Launch } from "./shim.ts";

const BASE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export interface LaunchContext {
  readonly cluster: Cluster;
  readonly machine: Machine;
  readonly pod: Stored<Pod>;
  readonly container: Container;
  readonly gpus: readonly string[];
  /** Where the command runs if it names no folder. */
  readonly scratchDir: string;
  readonly portVariables: readonly (readonly [string, string])[];
}

/** Kubernetes' rule: `$(NAME)` becomes its value if it has one, `$$` becomes `$`, and all else stays. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  // No reference can start after the last bracket, and looking for one there would take quadratic time.
  const end = text.lastIndexOf(")") + 1;
  const head = text
    .slice(0, end)
    .replace(/\$(?:\$|\(([^)]*)\))/g, (whole, name?: string) =>
      name === undefined ? "$" : (variables.get(name) ?? whole),
    );
  return head + text.slice(end).replaceAll("$$", "$");
}

async function dataOf(
  { cluster, pod }: LaunchContext,
  kind: "ConfigMap" | "Secret",
  { name = "", optional }: { readonly name?: string; readonly optional?: boolean },
): Promise<Map<string, string>> {
  const source = { namespace: pod.metadata.namespace, name };
  const reading = kind === "Secret" ? cluster.get(secrets, source) : cluster.get(configMaps, source);
  const object = await (optional ? reading.catch(ignoreNotFound) : reading);
  const decode = (value: string): string => (kind === "Secret" ? Buffer.from(value, "base64").toString() : value);
  return new Map(Object.entries(object?.data ?? {}).map(([key, value]) => [key, decode(value)]));
}

function fieldValue({ pod: { metadata, spec }, machine }: LaunchContext, path: string): string {
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  if (map) return getOwn(map === "labels" ? metadata.labels : metadata.annotations, key) ?? "";
  if (/^status\.(host|pod)IPs?$/.test(path)) return machine.address;
  const fields = {
    "metadata.name": metadata.name,
    "metadata.namespace": metadata.namespace ?? "",
    "metadata.uid": metadata.uid,
    "spec.nodeName": machine.name,
    "spec.serviceAccountName": spec.serviceAccountName ?? "",
  };
  const value = getOwn(fields, path);
  if (value === undefined) throw new Error(`unsupported fieldPath: ${path}`);
  return value;
}

function resourceValue(context: LaunchContext, { containerName, resource, divisor }: ResourceFieldSelector): string {
  const { containers, initContainers = [] } = context.pod.spec;
  const owner = containerName
    ? [...containers, ...initContainers].find((c) => c.name === containerName)
    : context.container;
  if (owner === undefined) throw new Error(`container ${containerName} not found`);
  const name = resource.slice(resource.indexOf(".") + 1);
  // With no limit of its own, a container may use the whole machine.
  const amount = resource.startsWith("limits.")
    ? (getOwn(owner.resources?.limits, name) ?? getOwn(context.machine.capacity, name))
    : getOwn(owner.resources?.requests, name);
  return `${Math.ceil(milliValue(amount ?? "0") / (milliValue(divisor ?? "1") || 1000))}`;
}

async function valueFrom(context: LaunchContext, source: EnvVarSource): Promise<string | undefined> {
  if (source.fieldRef) return fieldValue(context, source.fieldRef.fieldPath);
  if (source.resourceFieldRef) return resourceValue(context, source.resourceFieldRef);
  const reference = source.secretKeyRef ?? source.configMapKeyRef;
  if (reference === undefined) return undefined;
  const kind = source.secretKeyRef ? "Secret" : "ConfigMap";
  const value = (await dataOf(context, kind, reference)).get(reference.key);
  if (value !== undefined || reference.optional) return value;
  throw new Error(`couldn't find key ${reference.key} in ${kind} ${context.pod.metadata.namespace}/${reference.name}`);
}

/** Nothing of Berth's own environment is passed on. Throws if a ConfigMap or Secret is not there yet. */
export async function resolveLaunch(context: LaunchContext): Promise<Launch> {
  const { pod, container, gpus, scratchDir } = context;
  const given = new Map(context.portVariables);
  for (const { prefix = "", configMapRef, secretRef } of container.envFrom ?? []) {
    const data = await dataOf(context, secretRef ? "Secret" : "ConfigMap", secretRef ?? configMapRef ?? {});
    for (const [key, value] of data) given.set(prefix + key, value);
  }
  for (const { name, value = "", valueFrom: source } of container.env ?? []) {
    const resolved = source ? await valueFrom(context, source) : expand(value, given);
    if (resolved !== undefined) given.set(name, resolved);
  }
  // It comes last, so that a job is not pointed at another's GPUs by an inherited setting.
  given.set("CUDA_VISIBLE_DEVICES", gpus.join(","));
  const base = { PATH: BASE_PATH, HOME: homedir(), HOSTNAME: pod.spec.hostname ?? pod.metadata.name };
  return {
    argv: [...(container.command ?? []), ...(container.args ?? [])].map((word) => expand(word, given)),
    env: new Map([...Object.entries(base), ...given]),
    cwd: resolve(scratchDir, container.workingDir ?? ""),
  };
}
