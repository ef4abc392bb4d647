/** Brings a document, as parsed from a manifest, up to today's API. */
import { DecodeError } from "../../codec/error.ts";
import { getOwn, isJsonObject, jsonEqual, type JsonObject, setOwn } from "../../json.ts";
import { AnnotationError } from "../conversion.ts";
import { networkingUpgrades } from "./networking.ts";
import { otherUpgrades } from "./others.ts";
import { withPodUpgraded } from "./pods.ts";
import { review } from "./review.ts";
import type { Manifest, Note, Upgrade } from "./step.ts";
import { workloadUpgrades } from "./workloads.ts";

const UPGRADES: Readonly<Record<string, Upgrade>> = { ...workloadUpgrades, ...networkingUpgrades, ...otherUpgrades };

/** Other versions that Kubernetes has removed. Their objects pass through, with a remark. */
const REMOVED =
  /^(extensions|apps|batch|policy|autoscaling|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|node|rbac\.authorization|scheduling|storage)\.k8s\.io)\/v(1beta|2alpha|2beta)\d$/;
const STILL_BETA = /^(MutatingAdmissionPolicy|LeaseCandidate|VolumeAttributesClass|ClusterTrustBundle)/;

export interface Remark {
  /** Such as `Deployment web`. */
  readonly subject: string;
  /** From the root of the document. */
  readonly path: string;
  readonly text: string;
}

export interface Upgraded {
  /** The document without its nulls, which mean the same as nothing. */
  readonly before: unknown;
  /** What takes its place. More than one where an object is added. */
  readonly after: readonly unknown[];
  readonly remarks: readonly Remark[];
  /** For each object that changes, what it was and becomes. */
  readonly changes: readonly Remark[];
}

/** The lists whose items conversions look into. A null there is an empty object; in any other list it stays. */
const OBJECT_LISTS = ["containers", "initContainers", "ingress", "paths", "rules"];

export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  const result: JsonObject = {};
  for (const key in value) {
    const member = value[key];
    const filled =
      Array.isArray(member) && OBJECT_LISTS.includes(key) ? member.map((item: unknown) => item ?? {}) : member;
    if (member !== null) setOwn(result, key, withoutNulls(filled));
  }
  return result;
}

export const isManifest = (value: unknown): value is Manifest & { apiVersion: string; kind: string } =>
  isJsonObject(value) && typeof value.apiVersion === "string" && typeof value.kind === "string";

const joinPath = (...parts: string[]): string => parts.filter(Boolean).join(".");

/** Throws a `DecodeError`, whose path is from the root of the document. */
export function upgradeDocument(document: unknown): Upgraded {
  const remarks: Remark[] = [];
  const changes: Remark[] = [];

  function upgradeObject(manifest: Manifest, at: string): readonly unknown[] {
    const { apiVersion = "", kind = "", metadata } = manifest;
    const subject = `${kind}${typeof metadata?.name === "string" ? ` ${metadata.name}` : ""}`;
    const note: Note = (path, text) =>
      remarks.push({ subject, path: joinPath(at, path), text: path ? `${path}: ${text}` : text });
    const upgrade = getOwn(UPGRADES, `${apiVersion} ${kind}`);
    if (!upgrade && REMOVED.test(apiVersion) && !STILL_BETA.test(kind))
      note("", `${apiVersion} is no longer served, and is not a version that this command converts`);
    const [first = manifest, ...added] = upgrade?.(manifest, note) ?? [];
    const object = withPodUpgraded(first, note);
    if (jsonEqual(object, manifest)) return [manifest];
    review(object, note);
    const text =
      object.apiVersion === apiVersion ? "relies on what is no longer served" : `${apiVersion} is no longer served`;
    changes.push({ subject, path: at, text });
    return [object, ...added];
  }

  /** The items of a list of one kind, such as a DeploymentList, may leave their type to it. */
  function upgradeList(list: Manifest, items: readonly unknown[], at: string): JsonObject {
    const type = list.kind === "List" ? {} : { apiVersion: list.apiVersion, kind: list.kind?.replace(/List$/, "") };
    const given = items.map((item) => (isJsonObject(item) ? { ...type, ...item } : item));
    const results = given.map((item, index) => upgradeValue(item, joinPath(at, `items[${index}]`)));
    const upgraded = [...results.map(([first]) => first), ...results.flatMap(([, ...added]) => added)];
    return jsonEqual(upgraded, given) ? list : { ...list, apiVersion: "v1", kind: "List", items: upgraded };
  }

  function upgradeValue(value: unknown, at: string): readonly unknown[] {
    if (!isManifest(value)) return [value];
    if (value.kind.endsWith("List") && Array.isArray(value.items)) return [upgradeList(value, value.items, at)];
    try {
      return upgradeObject(value, at);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      throw new DecodeError(
        error.detail,
        joinPath(at, error instanceof AnnotationError ? "metadata.annotations" : error.path),
      );
    }
  }

  const before = withoutNulls(document);
  return { before, after: upgradeValue(before, ""), remarks, changes };
}
