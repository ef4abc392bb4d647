import { SIMULATED_ANNOTATION } from "../api/berth/names.ts";
import { decodeObject } from "../api/codec/decode.ts";
import { messageOf } from "../api/errors.ts";
import { builtIn } from "../api/facts/index.ts";
import { getOwn, isJsonObject, type JsonObject } from "../api/json.ts";
import { quantitySign, tryParseQuantity } from "../api/quantity.ts";
import { nodes } from "../api/resources.ts";
import type { Node } from "../api/types/core-v1.ts";
import { dnsLabel } from "../api/validation/names.ts";
import { GPU_MODELS } from "./gpu-models.ts";
import { baseNodeStatus, GPU_RESOURCE, gpuLabels, MIG_LABEL } from "./node-kinds.ts";

export class FleetError extends Error {
  override readonly name = "FleetError";
}

const MOST_NODES = 100_000;
const LARGEST_SIZE = 1024;
const CPU_ONLY = "cpu";
const SIMULATED_STATUS = baseNodeStatus({ kubeletVersion: "simulated" });

/** Nodes of one shape. */
interface Group {
  readonly count: number;
  readonly model: string;
  /** GPUs on each node, or CPUs for the model `cpu`. */
  readonly size: number | undefined;
  readonly hasMig: boolean;
  readonly name?: string | undefined;
  readonly resources?: Readonly<Record<string, string>>;
  readonly labels?: Readonly<Record<string, string>>;
}

function shapeOf(group: Group, where: string): Record<"capacity" | "labels", Record<string, string>> {
  const gpu = getOwn(GPU_MODELS, group.model);
  if (gpu === undefined && group.model !== CPU_ONLY) {
    const known = [...Object.keys(GPU_MODELS), CPU_ONLY].join(", ");
    throw new FleetError(`${where}: unknown model "${group.model}"; choose from ${known}`);
  }
  const size = group.size ?? (gpu ? 8 : 64);
  if (size < 1 || size > LARGEST_SIZE) {
    throw new FleetError(`${where}: a node has 1 to ${LARGEST_SIZE} ${gpu ? "GPUs" : "CPUs"}, not ${size}`);
  }
  if (group.hasMig && gpu?.migMultiprocessors === undefined) {
    const able = Object.entries(GPU_MODELS).flatMap(([name, model]) => (model.migMultiprocessors ? name : []));
    throw new FleetError(`${where}: the model ${group.model} has no MIG; choose from ${able.join(", ")}`);
  }
  const capacity = {
    cpu: `${size * (gpu?.cpusEach ?? 1)}`,
    memory: `${size * (gpu?.hostGibEach ?? 4)}Gi`,
    ...(gpu && { [GPU_RESOURCE]: `${size}` }),
    ...group.resources,
  };
  const labels = gpu && gpuLabels(size, gpu.product, gpu.memoryGib * 1024);
  return { capacity, labels: { ...labels, ...(group.hasMig && { [MIG_LABEL]: "mixed" }), ...group.labels } };
}

/** Gathers a fleet's nodes, numbering those that share a name prefix. */
class Fleet {
  private readonly byName = new Map<string, Node>();
  private readonly nextIndex = new Map<string, number>();

  addGroup(group: Group, where: string): void {
    if (group.count < 1) throw new FleetError(`${where}: the count of nodes must be at least 1`);
    this.checkRoom(group.count, where);
    const { capacity, labels } = shapeOf(group, where);
    const prefix = group.name ?? group.model;
    const first = this.nextIndex.get(prefix) ?? 0;
    this.nextIndex.set(prefix, first + group.count);
    for (let i = first; i < first + group.count; i++) {
      this.addNode({ metadata: { name: `${prefix}-${i}`, labels }, status: { ...SIMULATED_STATUS, capacity } }, where);
    }
  }

  addNode({ metadata, spec, status }: Node, where: string): void {
    const { name = "" } = metadata;
    const capacity = status?.capacity ?? status?.allocatable;
    if (name === "") throw new FleetError(`${where}: the Node has no metadata.name`);
    if (capacity === undefined)
      throw new FleetError(`${where}: Node ${name} has no status.capacity, so nothing would fit`);
    if (this.byName.has(name)) throw new FleetError(`${where}: there is already a node named ${name}`);
    this.checkRoom(1, where);
    const hostname = name.length <= 63 && { "kubernetes.io/hostname": name };
    this.byName.set(name, {
      apiVersion: "v1",
      kind: "Node",
      metadata: {
        name,
        labels: { ...hostname, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", ...metadata.labels },
        annotations: { ...metadata.annotations, [SIMULATED_ANNOTATION]: "true" },
      },
      spec: { taints: spec?.taints, unschedulable: spec?.unschedulable },
      status: {
        ...SIMULATED_STATUS,
        capacity: { pods: "110", ...capacity },
        allocatable: { pods: "110", ...capacity, ...status?.allocatable },
        conditions: [{ type: "Ready", status: "True" }],
      },
    });
  }

  nodes(where: string): Node[] {
    if (this.byName.size === 0) throw new FleetError(`${where} describes no nodes`);
    return [...this.byName.values()];
  }

  private checkRoom(count: number, where: string): void {
    if (this.byName.size + count > MOST_NODES)
      throw new FleetError(`${where}: a fleet has at most ${MOST_NODES} nodes`);
  }
}

/** Reads `64xa100-8` or `2xh100-8-mig`, or several such with commas between. */
export function fleetFromShortForm(text: string): Node[] {
  const fleet = new Fleet();
  for (const part of text.split(",")) {
    const [, count, model, size, mig] = /^(\d+)x([a-z0-9]+)(?:-(\d+))?(-mig)?$/.exec(part.trim().toLowerCase()) ?? [];
    const where = `fleet "${part.trim()}"`;
    if (model === undefined) {
      throw new FleetError(`${where} is neither a file nor NODESxMODEL-GPUS, such as 64xa100-8 (64 nodes of 8 GPUs)`);
    }
    fleet.addGroup(
      { count: Number(count), model, size: size === undefined ? undefined : Number(size), hasMig: mig !== undefined },
      where,
    );
  }
  return fleet.nodes(text);
}

function objectAt(value: unknown, where: string, keys?: readonly string[]): JsonObject {
  if (!isJsonObject(value)) throw new FleetError(`${where} must be a map of names to values`);
  const stray = keys && Object.keys(value).find((key) => !keys.includes(key));
  if (stray !== undefined) throw new FleetError(`${where}: unknown field "${stray}"; use ${keys?.join(", ")}`);
  return value;
}

function listAt(value: unknown, where: string): unknown[] {
  if (!Array.isArray(value)) throw new FleetError(`${where} must be a list`);
  return value;
}

function wholeAt(value: unknown, where: string): number | undefined {
  if (value === undefined || (typeof value === "number" && Number.isInteger(value))) return value;
  if (typeof value === "string" && /^\d+$/.test(value)) return Number(value);
  throw new FleetError(`${where} must be a whole number`);
}

function textAt(value: unknown, where: string): string {
  if (typeof value === "string" || typeof value === "number" || typeof value === "bigint") return `${value}`;
  throw new FleetError(`${where} ${value === null ? "has no value" : "must be text; put it in quotes"}`);
}

function quantityAt(value: unknown, where: string): string {
  const text = textAt(value, where);
  const quantity = tryParseQuantity(text);
  if (quantity && quantitySign(quantity) >= 0) return text;
  throw new FleetError(`${where}: "${text}" is not a quantity such as 64 or 512Gi`);
}

function mapAt(value: unknown, where: string, read: typeof textAt): Record<string, string> {
  const entries = Object.entries(objectAt(value ?? {}, where));
  return Object.fromEntries(entries.map(([key, item]) => [key, read(item, `${where}.${key}`)]));
}

function groupAt(value: unknown, where: string): Group {
  const entry = objectAt(value, where, ["count", "model", "gpus", "mig", "name", "resources", "labels"]);
  const name = entry.name === undefined ? undefined : textAt(entry.name, `${where}.name`);
  const fault = name === undefined ? undefined : dnsLabel.faults(name)[0];
  if (fault) throw new FleetError(`${where}.name: ${fault}`);
  const model = textAt(entry.model ?? CPU_ONLY, `${where}.model`).toLowerCase();
  if (entry.gpus !== undefined && model === CPU_ONLY)
    throw new FleetError(`${where}: gpus needs a model, such as a100`);
  if (entry.mig !== undefined && typeof entry.mig !== "boolean")
    throw new FleetError(`${where}.mig must be true or false`);
  return {
    name,
    model,
    hasMig: entry.mig === true,
    count: wholeAt(entry.count, `${where}.count`) ?? 1,
    size: wholeAt(entry.gpus, `${where}.gpus`),
    resources: mapAt(entry.resources, `${where}.resources`, quantityAt),
    labels: mapAt(entry.labels, `${where}.labels`, textAt),
  };
}

function nodeAt(manifest: JsonObject, where: string): Node {
  if (manifest.kind !== "Node") throw new FleetError(`${where}: expected kind: Node, a List of them, or a nodes: list`);
  try {
    return decodeObject(builtIn(nodes).schema, manifest);
  } catch (error) {
    throw new FleetError(`${where}: ${messageOf(error)}`);
  }
}

/** Reads a file's parsed documents: Nodes, lists of them, and `nodes:` lists of groups. */
export function fleetFromDocuments(documents: readonly unknown[], file: string): Node[] {
  const fleet = new Fleet();
  for (const [index, value] of documents.entries()) {
    if (value === null || value === undefined) continue;
    const where = documents.length > 1 ? `${file}, document ${index + 1}` : file;
    const document = objectAt(value, where);
    if (document.kind === "List" || document.kind === "NodeList") {
      for (const [i, item] of listAt(document.items, `${where}: items`).entries()) {
        const at = `${where}: items[${i}]`;
        fleet.addNode(nodeAt({ kind: "Node", ...objectAt(item, at) }, at), at);
      }
    } else if (Object.hasOwn(document, "nodes")) {
      for (const [i, item] of listAt(objectAt(document, where, ["nodes"]).nodes, `${where}: nodes`).entries()) {
        fleet.addGroup(groupAt(item, `${where}: nodes[${i}]`), `${where}: nodes[${i}]`);
      }
    } else fleet.addNode(nodeAt(document, where), where);
  }
  return fleet.nodes(file);
}
