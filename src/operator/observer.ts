import { randomUUID } from "node:crypto";
import { ADMISSION_ANNOTATION, REASON_ANNOTATION } from "../api/berth/names.ts";
import { getOwn, isJsonObject } from "../api/json.ts";
import { keyOf, type KubeObject, type ObjectName, type Stored } from "../api/object.ts";
import { applyMergePatch } from "../api/patch/merge.ts";
import type { Resource } from "../api/resource.ts";
import { secrets } from "../api/resources.ts";
import { notFound } from "../api/errors.ts";
import { formatTime } from "../api/time.ts";
import type { Cluster, Patch, Selection, SubresourceCall } from "../client/cluster.ts";
import { createRuntime } from "../client/create-runtime.ts";
import type { Runtime } from "../client/runtime.ts";
import { findAll, rootOf, valueAt } from "../model/job-kinds/paths.ts";

/** A write that was not made. */
export interface Intent {
  readonly would: "bind" | "admit" | "hold" | "create" | "update" | "delete";
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly node?: unknown;
  readonly reason?: unknown;
}

function meaningOf(patch: object): Pick<Intent, "would" | "reason"> {
  const annotations = valueAt(patch, "metadata.annotations");
  const annotation = (name: string): unknown => isJsonObject(annotations) && getOwn(annotations, name);
  if (annotation(ADMISSION_ANNOTATION) || valueAt(patch, "status.admission")) return { would: "admit" };
  const unscheduled = findAll(rootOf(patch), "status.conditions.*").find(
    ({ value }) => valueAt(value, "type") === "PodScheduled",
  );
  const reason =
    annotation(REASON_ANNOTATION) || valueAt(patch, "status.message") || valueAt(unscheduled?.value, "message");
  return reason ? { would: "hold", reason } : { would: "update" };
}

/** Reads through to a cluster, and reports each write in place of making it. It answers as if it had been made. */
class ObservedCluster implements Cluster {
  /** By the mirrored version that they were made over, so that a real change supersedes them. */
  private readonly imagined = new WeakMap<object, unknown>();
  private readonly real: Cluster;
  private readonly mirrored: (resource: Resource, name: ObjectName) => object | undefined;
  private readonly report: (intent: Intent) => void;
  readonly list: Cluster["list"];
  readonly watch: Cluster["watch"];
  readonly logs: Cluster["logs"];
  readonly discover: Cluster["discover"];

  constructor(real: Cluster, mirrored: ObservedCluster["mirrored"], report: (intent: Intent) => void) {
    this.real = real;
    this.mirrored = mirrored;
    this.report = report;
    this.list = real.list.bind(real);
    this.watch = real.watch.bind(real);
    this.logs = real.logs.bind(real);
    this.discover = real.discover.bind(real);
  }

  /** An observer may well be denied the key that signs admissions. It then makes do with one of its own. */
  get<T extends KubeObject>(resource: Resource<T>, name: ObjectName): Promise<Stored<T>> {
    return this.real.get(resource, name).catch((error: unknown) => {
      throw resource === secrets && valueAt(error, "code") === 403 ? notFound(resource, name.name) : error;
    });
  }

  async create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<Stored<T>> {
    const { name = `${object.metadata.generateName}observed` } = object.metadata;
    this.tell("create", resource, { ...object.metadata, name });
    const made = { name, uid: randomUUID(), resourceVersion: "0", creationTimestamp: formatTime(Date.now()) };
    return { ...object, metadata: { ...object.metadata, ...made } };
  }

  async update<T extends KubeObject>(resource: Resource<T>, object: T): Promise<Stored<T>> {
    this.tell("update", resource, object.metadata);
    return object as Stored<T>;
  }

  async patch<T extends KubeObject>(resource: Resource<T>, name: ObjectName, { body }: Patch): Promise<Stored<T>> {
    const { would, reason } = meaningOf(body);
    this.tell(would, resource, name, { reason });
    const base = this.mirrored(resource, name) ?? (await this.real.get(resource, name));
    const before = this.imagined.get(base) ?? base;
    const generation = Number(valueAt(before, "metadata.generation") ?? 0) + Number("spec" in body);
    const patched = [body, { metadata: { generation } }].reduce(applyMergePatch, before);
    this.imagined.set(base, patched);
    return patched as Stored<T>;
  }

  async delete(resource: Resource, name: ObjectName): Promise<void> {
    this.tell("delete", resource, name);
  }

  async deleteCollection(resource: Resource, { namespace }: Selection): Promise<void> {
    this.tell("delete", resource, { namespace });
  }

  async call<Reply>(resource: Resource, name: ObjectName, call: SubresourceCall): Promise<Reply> {
    if (call.method === "GET") return this.real.call(resource, name, call);
    this.tell(call.subresource === "binding" ? "bind" : "update", resource, name, {
      node: valueAt(call.body, "target.name"),
    });
    return call.body as Reply;
  }

  private tell(
    would: Intent["would"],
    { kind, namespaced }: Resource,
    { namespace, name }: Partial<ObjectName>,
    more?: object,
  ): void {
    // The rest is the queues' bookkeeping.
    if (namespaced) this.report({ would, kind, namespace, name, ...more });
  }
}

/** A runtime on which nothing is written. */
export function observing(basis: Omit<Runtime, "informers" | "activity">, report: (intent: Intent) => void): Runtime {
  const mirrored = (resource: Resource, name: ObjectName): object | undefined =>
    runtime.informers.of(resource).get(keyOf(name));
  const runtime: Runtime = createRuntime({ ...basis, cluster: new ObservedCluster(basis.cluster, mirrored, report) });
  return runtime;
}
