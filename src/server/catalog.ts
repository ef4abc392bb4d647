/** What the server serves, arranged as discovery and OpenAPI present it. */
import { compareText } from "../api/compare.ts";
import { schemaNamed } from "../api/facts/index.ts";
import type { GroupVersionKind } from "../api/json-schema.ts";
import type { Kind } from "../api/kind.ts";
import { apiVersionOf, type Resource } from "../api/resource.ts";
import type { ObjectSchema } from "../api/schema.ts";
import type { Action, Computed } from "./extension.ts";

export type Verb = "create" | "delete" | "deletecollection" | "get" | "list" | "patch" | "update" | "watch";

export interface Subresource {
  readonly name: string;
  readonly verbs: readonly Verb[];
  /** What it takes and gives, where that is not the object itself. */
  readonly body?: { readonly resource: GroupVersionKind; readonly schema: ObjectSchema };
  /** It switches to a WebSocket, and this kind stands for its query. */
  readonly connects?: GroupVersionKind;
}

export interface CatalogEntry {
  readonly kind: Kind;
  readonly verbs: readonly Verb[];
  readonly subresources: readonly Subresource[];
}

export interface CatalogVersion {
  readonly group: string;
  readonly version: string;
  readonly entries: readonly CatalogEntry[];
}

export interface CatalogGroup {
  readonly name: string;
  /** The preferred one first. */
  readonly versions: readonly [CatalogVersion, ...CatalogVersion[]];
}

/** Where two groups share a name, such as `events`, clients take the earlier. Other groups follow by name. */
const GROUP_ORDER = [
  "",
  "apiregistration.k8s.io",
  "apps",
  "events.k8s.io",
  "authentication.k8s.io",
  "authorization.k8s.io",
  "autoscaling",
  "batch",
  "certificates.k8s.io",
  "networking.k8s.io",
  "extensions",
  "policy",
  "rbac.authorization.k8s.io",
  "storage.k8s.io",
  "admissionregistration.k8s.io",
  "apiextensions.k8s.io",
  "scheduling.k8s.io",
  "coordination.k8s.io",
  "node.k8s.io",
  "discovery.k8s.io",
  "resource.k8s.io",
  "flowcontrol.apiserver.k8s.io",
];

export const ANY_SUBRESOURCE = "*";

const ALL_VERBS: readonly Verb[] = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
const FACET_VERBS: readonly Verb[] = ["get", "patch", "update"];
const SCALE: GroupVersionKind = { group: "autoscaling", version: "v1", kind: "Scale" };

function groupRank(group: string): number {
  const rank = GROUP_ORDER.indexOf(group);
  return rank < 0 ? GROUP_ORDER.length : rank;
}

function versionRank(version: string): { maturity: number; major: number; minor: number } {
  const [, major, stage = "stable", minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (major === undefined) return { maturity: -1, major: 0, minor: 0 };
  return { maturity: ["alpha", "beta", "stable"].indexOf(stage), major: Number(major), minor: Number(minor) };
}

/** Kubernetes' order of preference: `v2`, `v1`, `v2beta1`, `v1beta2`, `v1alpha1`, then any other by name. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [versionRank(a), versionRank(b)];
  return right.maturity - left.maturity || right.major - left.major || right.minor - left.minor || compareText(a, b);
}

function compareResources(a: Resource, b: Resource): number {
  const byGroup = groupRank(a.group) - groupRank(b.group) || compareText(a.group, b.group);
  return byGroup || compareVersions(a.version, b.version) || compareText(a.plural, b.plural);
}

/** `api/v1` or `apis/apps/v1`. */
export function pathOf(version: Pick<Resource, "group" | "version">): string {
  return `${version.group ? "apis" : "api"}/${apiVersionOf(version)}`;
}

const addressOf = (resource: Resource): string => `${pathOf(resource)}/${resource.plural}`;

const connection = (name: string, kind: string): Subresource => ({
  name,
  verbs: ["create", "get"],
  connects: { group: "", version: "v1", kind },
});
const POD_STREAMS: readonly Subresource[] = [
  { name: "log", verbs: ["get"] },
  connection("exec", "PodExecOptions"),
  connection("attach", "PodAttachOptions"),
];

function storedEntry(kind: Kind, actions: readonly Action[]): CatalogEntry {
  const address = addressOf(kind.resource);
  const isNamespace = address === "api/v1/namespaces";
  const subresources: Subresource[] = Object.keys(kind.facets ?? {}).map((name) => ({
    name,
    verbs: isNamespace && name === "finalize" ? ["update"] : FACET_VERBS,
  }));
  if (kind.scale) {
    const body = kind.scale.form ?? { resource: SCALE, schema: schemaNamed("io.k8s.api.autoscaling.v1.Scale") };
    subresources.push({ name: "scale", verbs: FACET_VERBS, body });
  }
  if (address === "api/v1/pods") subresources.push(...POD_STREAMS);
  for (const { resource, subresource, body } of actions)
    if (subresource && addressOf(resource) === address)
      subresources.push({ name: subresource, verbs: ["create"], body });
  subresources.sort((a, b) => compareText(a.name, b.name));
  return {
    kind,
    verbs: isNamespace ? ALL_VERBS.filter((verb) => verb !== "deletecollection") : ALL_VERBS,
    subresources,
  };
}

function reviewEntry({ resource, body }: Action): CatalogEntry {
  return { kind: { resource, schema: body.schema }, verbs: ["create"], subresources: [] };
}

function computedEntry(computed: Computed): CatalogEntry {
  return {
    kind: computed.kind,
    verbs: computed.objects ? ["get", "list"] : [],
    subresources: computed.report ? [{ name: ANY_SUBRESOURCE, verbs: ["get"] }] : [],
  };
}

export function catalogOf(
  kinds: readonly Kind[],
  actions: readonly Action[],
  computed: readonly Computed[] = [],
): readonly CatalogGroup[] {
  const entries = [
    ...kinds.map((kind) => storedEntry(kind, actions)),
    ...actions.filter(({ subresource }) => !subresource).map(reviewEntry),
    ...computed.map(computedEntry),
  ].sort((a, b) => compareResources(a.kind.resource, b.kind.resource));

  const groups = new Map<string, [CatalogVersion, ...CatalogVersion[]]>();
  let current: CatalogEntry[] = [];
  for (const entry of entries) {
    const { group, version } = entry.kind.resource;
    const versions = groups.get(group);
    if (versions?.at(-1)?.version !== version) {
      const added = { group, version, entries: (current = []) };
      groups.set(group, versions ? [...versions, added] : [added]);
    }
    current.push(entry);
  }
  return [...groups].map(([name, versions]) => ({ name, versions }));
}
