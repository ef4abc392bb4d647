import { declaredContainers } from "../../api/containers.ts";
import { ignoreNotFound } from "../../api/errors.ts";
import { getOwn } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import { milliValue } from "../../api/quantity.ts";
import { configMaps, secrets } from "../../api/resources.ts";
import type { Container, EnvVarSource, Pod, ResourceFieldSelector } from "../../api/types/core-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import type { Machine } from "./machine.ts";

/** Where a pod's variables and files take their values from. */
export interface Sources {
  readonly cluster: Cluster;
  readonly machine: Machine;
  readonly pod: Stored<Pod>;
  /** The pod's, where it is known before its containers start. */
  readonly address: string | undefined;
  readonly container?: Container;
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

interface Reference {
  readonly name?: string | undefined;
  readonly optional?: boolean | undefined;
}

export async function bytesOf(
  { cluster, pod }: Sources,
  kind: "ConfigMap" | "Secret",
  { name = "", optional }: Reference,
  withBinaryData = true,
): Promise<Map<string, Buffer>> {
  const source = { namespace: pod.metadata.namespace, name };
  const reading = kind === "Secret" ? cluster.get(secrets, source) : cluster.get(configMaps, source);
  const object = await (optional ? reading.catch(ignoreNotFound) : reading);
  const decoded = (data: Record<string, string> = {}, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  const binary = withBinaryData && object && "binaryData" in object ? object.binaryData : undefined;
  return new Map([...decoded(object?.data, kind === "Secret" ? "base64" : "utf8"), ...decoded(binary, "base64")]);
}

function fieldValue({ pod: { metadata, spec }, machine, address }: Sources, path: string): string {
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  if (map) return getOwn(map === "labels" ? metadata.labels : metadata.annotations, key) ?? "";
  if (path === "metadata.labels" || path === "metadata.annotations") {
    const entries = Object.entries((path === "metadata.labels" ? metadata.labels : metadata.annotations) ?? {});
    return entries
      .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
      .sort()
      .join("\n");
  }
  if (/^status\.hostIPs?$/.test(path)) return machine.address;
  if (/^status\.podIPs?$/.test(path)) return address ?? "";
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

function resourceValue(context: Sources, { containerName, resource, divisor }: ResourceFieldSelector): string {
  const owner = containerName
    ? declaredContainers(context.pod.spec).find((c) => c.name === containerName)
    : context.container;
  if (owner === undefined) throw new Error(`container ${containerName} not found`);
  const name = resource.slice(resource.indexOf(".") + 1);
  // With no limit of its own, a container may use the whole machine.
  const amount = resource.startsWith("limits.")
    ? (getOwn(owner.resources?.limits, name) ?? getOwn(context.machine.capacity, name))
    : getOwn(owner.resources?.requests, name);
  return `${Math.ceil(milliValue(amount ?? "0") / (milliValue(divisor ?? "1") || 1000))}`;
}

export function downwardValue(
  context: Sources,
  source: Pick<EnvVarSource, "fieldRef" | "resourceFieldRef">,
): string | undefined {
  if (source.fieldRef) return fieldValue(context, source.fieldRef.fieldPath);
  return source.resourceFieldRef && resourceValue(context, source.resourceFieldRef);
}

async function valueFrom(context: Sources, source: EnvVarSource): Promise<string | undefined> {
  const reference = source.secretKeyRef ?? source.configMapKeyRef;
  if (reference === undefined) return downwardValue(context, source);
  const kind = source.secretKeyRef ? "Secret" : "ConfigMap";
  const value = (await bytesOf(context, kind, reference, false)).get(reference.key);
  if (value !== undefined || reference.optional) return value?.toString();
  throw new Error(`couldn't find key ${reference.key} in ${kind} ${context.pod.metadata.namespace}/${reference.name}`);
}

/** A container's variables and words, with every reference resolved. */
export interface Given {
  readonly env: ReadonlyMap<string, string>;
  readonly command: readonly string[];
  readonly args: readonly string[];
}

/** Nothing of Berth's own environment is passed on. Throws if a ConfigMap or Secret is not there yet. */
export async function resolveGiven(
  sources: Sources,
  container: Container,
  gpus: readonly string[],
  defaults: readonly (readonly [string, string])[],
): Promise<Given> {
  const context = { ...sources, container };
  const env = new Map(defaults);
  for (const { prefix = "", configMapRef, secretRef } of container.envFrom ?? []) {
    const data = await bytesOf(context, secretRef ? "Secret" : "ConfigMap", secretRef ?? configMapRef ?? {}, false);
    for (const [key, value] of data) env.set(prefix + key, value.toString());
  }
  for (const { name, value = "", valueFrom: source } of container.env ?? []) {
    const resolved = source ? await valueFrom(context, source) : expand(value, env);
    if (resolved !== undefined) env.set(name, resolved);
  }
  // It comes last, so that a job is not pointed at another's GPUs by an inherited setting.
  env.set("CUDA_VISIBLE_DEVICES", gpus.join(","));
  const expanded = (words: readonly string[] = []): string[] => words.map((word) => expand(word, env));
  return { env, command: expanded(container.command), args: expanded(container.args) };
}
