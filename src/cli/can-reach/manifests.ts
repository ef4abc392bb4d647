import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { decodeObject, DecodeError } from "../../api/codec/decode.ts";
import { abbreviate } from "../../api/codec/error.ts";
import { hasCode, messageOf } from "../../api/errors.ts";
import { builtIn } from "../../api/facts/index.ts";
import { FieldPath } from "../../api/field-path.ts";
import { isJsonObject, type JsonObject, jsonEqual } from "../../api/json.ts";
import { networkPolicyKind } from "../../api/kinds/networking/network-policy.ts";
import { upgradeDocument } from "../../api/legacy/manifest/index.ts";
import { type Draft, keyOf, type KubeObject } from "../../api/object.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import {
  ingressClasses,
  ingresses,
  ipAddresses,
  namespaces,
  networkPolicies,
  serviceCIDRs,
  services,
} from "../../api/resources.ts";
import type { NetworkPolicy } from "../../api/types/networking-v1.ts";
import { POD_BEARERS } from "../../api/workload-template.ts";
import { decodeFile, findFiles } from "../convert/files.ts";
import { BrokenText, mapDocuments } from "../convert/text.ts";
import type { Inventory } from "./inventory.ts";

const READ: readonly Resource[] = [...POD_BEARERS, services, namespaces, networkPolicies];
const NETWORKING: readonly Resource[] = [networkPolicies, ingresses, ingressClasses, ipAddresses, serviceCIDRs];
/** Others' groups have kinds of the same names, such as Knative's Service and Calico's NetworkPolicy. */
const isForeign = (apiVersion: string): boolean => /^(?!networking\.k8s\.io\/)[^/]*\.[^/]*\//.test(apiVersion);

interface Entry {
  readonly object: KubeObject;
  /** `FILE:LINE` of a field. */
  readonly placeOf: (path: string) => string;
}

const joinPath = (...parts: string[]): string => parts.filter(Boolean).join(".");

/** Each object with its path. The items of a list of one kind may leave their type to it. */
function* objectsIn(value: unknown, at = "", type = {}): Generator<{ object: JsonObject; at: string }> {
  if (Array.isArray(value)) for (const [i, item] of value.entries()) yield* objectsIn(item, `${at}[${i}]`, type);
  if (!isJsonObject(value)) return;
  const { apiVersion, kind, items } = value;
  if (typeof kind !== "string" || !kind.endsWith("List")) return yield { object: { ...type, ...value }, at };
  yield* objectsIn(items, joinPath(at, "items"), kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) });
}

/** A policy that the server would refuse must not give an answer: a misspelt selector would select every pod. */
function checkPolicy(policy: Draft<NetworkPolicy>, unknownFields: readonly string[]): void {
  const unknown = unknownFields.find((path) => !path.startsWith("status"));
  if (unknown !== undefined) throw new DecodeError("a NetworkPolicy has no such field", unknown);
  networkPolicyKind.defaults?.(policy);
  const root = FieldPath.root();
  networkPolicyKind.validate?.(policy, root, undefined);
  const [fault] = root.faults;
  if (fault) throw new DecodeError(fault.message, fault.field);
}

/** Objects that name no namespace are in `defaultNamespace`. `notes` takes what may surprise. */
export async function readManifests(
  paths: readonly string[],
  defaultNamespace: string,
  notes: string[],
): Promise<Inventory> {
  const entries = new Map(READ.map((resource) => [resource, new Map<string, Entry>()]));

  function take(manifest: JsonObject, placeOf: Entry["placeOf"]): void {
    const { kind, apiVersion = "" } = manifest;
    if (kind === undefined && apiVersion && "metadata" in manifest) throw new DecodeError("the object has no kind");
    if (typeof kind !== "string" || typeof apiVersion !== "string") return;
    const resource = READ.find((known) => known.kind.toLowerCase() === kind.toLowerCase());
    if (apiVersion === apiVersionOf(networkPolicies) && !NETWORKING.some((known) => known.kind === kind))
      throw new DecodeError(`${apiVersion} has no kind "${abbreviate(kind)}"`, "kind");
    if (resource === undefined || isForeign(apiVersion)) {
      if (/networkpolic/i.test(kind)) notes.push(`${placeOf("")}: ${kind} of ${apiVersion} is not evaluated`);
      return;
    }
    if (kind !== resource.kind) throw new DecodeError(`must be written ${resource.kind}`, "kind");
    // Of the other kinds, only parts that no version has changed are read.
    if (resource === networkPolicies && apiVersion !== apiVersionOf(resource))
      throw new DecodeError(`a ${kind} needs ${apiVersionOf(resource)}, not "${apiVersion}"`, "apiVersion");
    const unknownFields: string[] = [];
    const object = decodeObject(builtIn(resource).schema, manifest, { unknownFields });
    const { metadata } = object;
    const name = (metadata.name ||= metadata.generateName);
    if (!name) throw new DecodeError(`a ${kind} needs a name`, "metadata");
    metadata.namespace = resource.namespaced ? metadata.namespace || defaultNamespace : undefined;
    if (resource === networkPolicies) checkPolicy(object, unknownFields);
    const key = keyOf({ namespace: metadata.namespace, name });
    const earlier = entries.get(resource)?.get(key);
    if (earlier && !jsonEqual(earlier.object, object))
      notes.push(`${placeOf("")}: ${kind} ${key} replaces the one at ${earlier.placeOf("")}`);
    entries.get(resource)?.set(key, { object, placeOf });
  }

  function readText(file: string, text: string): void {
    mapDocuments(text, ({ value, lineOf }) => {
      for (const { object, at } of objectsIn(value)) {
        const placeOf = (path: string): string => `${file}:${lineOf(joinPath(at, path))}`;
        try {
          const { after, remarks } = upgradeDocument(object);
          if (object.kind === namespaces.kind)
            for (const { path, text: remark } of remarks) notes.push(`${placeOf(path)}: ${remark}`);
          for (const upgraded of after.filter(isJsonObject)) take(upgraded, placeOf);
        } catch (error) {
          if (!(error instanceof DecodeError)) throw error;
          throw new BrokenText(lineOf(joinPath(at, error.path)), error.message);
        }
      }
    });
  }

  function fail(file: string, error: unknown): never {
    if (error instanceof BrokenText) throw new Error(`${file}:${error.line}: ${error.message}`);
    throw new Error(`${file}: ${hasCode(error, "ENOENT") ? "no such file or folder" : messageOf(error)}`);
  }

  let fileCount = 0;
  for (const { path } of findFiles(paths, fail)) {
    const file = path === "-" ? "<stdin>" : path;
    fileCount++;
    try {
      readText(file, decodeFile(path === "-" ? await buffer(process.stdin) : readFileSync(path)).text);
    } catch (error) {
      fail(file, error);
    }
  }
  if (fileCount === 0) throw new Error(`no .yaml, .yml or .json file is in ${paths.join(", ")}`);

  return {
    where: "in the files",
    async list<T extends KubeObject>(resource: Resource<T>, namespace?: string) {
      const objects = [...(entries.get(resource)?.values() ?? [])].map(({ object }) => object as T);
      return objects.filter(({ metadata }) => namespace === undefined || metadata.namespace === namespace);
    },
    async labelsOf(name) {
      const described = entries.get(namespaces)?.get(name)?.object;
      return described && { ...described.metadata.labels };
    },
    placeOf: (policy, rule) => entries.get(networkPolicies)?.get(policy)?.placeOf(rule),
  };
}
