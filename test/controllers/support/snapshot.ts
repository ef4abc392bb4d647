import * as resources from "../../../src/api/resources.ts";
import { canonicalJson } from "../../../src/api/managed-fields/steps.ts";
import type { World } from "./world.ts";

const byName = { ...resources };
const KINDS =
  `pods jobs cronJobs replicaSets replicationControllers deployments daemonSets statefulSets controllerRevisions
  endpoints endpointSlices podDisruptionBudgets resourceQuotas serviceAccounts configMaps persistentVolumeClaims`.split(
    /\s+/,
  );
const HASH_LABELS = ["pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash"];
const VARYING = new Set([
  "resourceVersion",
  "managedFields",
  "endpoints.kubernetes.io/last-change-trigger-time",
  "kubernetes.io/description",
  "ca.crt",
]);
const UNORDERED = new Set(["conditions", "addresses", "notReadyAddresses", "endpoints", "subsets"]);

/** Of a pod, only what controllers decide: admission and the kubelet add the rest. */
function podEssentials({ metadata, spec, status }) {
  const { hostname, subdomain, affinity, containers } = spec;
  const volumes = spec.volumes?.filter(({ name }) => !name.startsWith("kube-api-access-")) ?? [];
  const tolerations = spec.tolerations?.filter((toleration) => !toleration.tolerationSeconds) ?? [];
  const essentials = { hostname, subdomain, affinity, volumes, tolerations, env: containers[0].env };
  return {
    metadata: { ...metadata, generation: undefined },
    ...essentials,
    image: containers[0].image,
    phase: status.phase,
  };
}

/** How many writes it took to scale a ReplicaSet, or to fill a slice, depends on timing. */
function replicaSetEssentials({ metadata: { generation, ...metadata }, spec, status }) {
  return { metadata, spec, status: { ...status, observedGeneration: status.observedGeneration === generation } };
}

const ESSENTIALS = {
  pods: podEssentials,
  replicaSets: replicaSetEssentials,
  endpointSlices: (slice) => ({ ...slice, metadata: { ...slice.metadata, generation: undefined } }),
};

/** The objects of a namespace, without what must differ between servers: uids, times, hashes, generated names and the choice of node. */
export async function snapshot(world: World) {
  const lists = await Promise.all(KINDS.map((kind) => world.list(byName[kind])));
  const all = lists.flat();
  const generated = all.filter(({ metadata: m }) => m.generateName && m.name.length === m.generateName.length + 5);
  const hashes = all.flatMap(({ metadata }) =>
    HASH_LABELS.flatMap((key) => metadata.labels?.[key]?.split("-").at(-1) ?? []),
  );
  const mask = (text) =>
    hashes
      .reduce(
        (masked, hash) => masked.replaceAll(hash, "HASH"),
        generated.find(({ metadata }) => metadata.name === text)?.metadata.generateName ?? text,
      )
      .replace(/-HASH-\w{5}\b/g, "-HASH-")
      .replace(/(story[\w-]*\/[\w-]+-)\w{5}\b/g, "$1")
      .replace(/^story\d+-[a-d]$/, "NODE")
      .replace(/^[0-9a-f-]{36}$/, "UID")
      .replace(/^\d{4}-\d\d-\d\dT.*/, "TIME")
      .replace(/^10\.1\.\d+\.\d+$/, "IP")
      .replace(/-\d{8}\b/, "-MINUTE");
  const sorted = (items) => items.toSorted((a, b) => canonicalJson(a).localeCompare(canonicalJson(b)));
  const normalize = (value) =>
    JSON.parse(JSON.stringify(value), (key, member) => {
      if (VARYING.has(key) || member === null) return undefined;
      if (key === "annotations" && Object.keys(member).length === 0) return undefined;
      // Which of these was said last depends on timing too.
      if (["NewReplicaSetCreated", "ReplicaSetUpdated"].includes(member.reason))
        return { type: member.type, status: member.status };
      if (Array.isArray(member) && UNORDERED.has(key)) return member.length > 0 ? sorted(member) : undefined;
      return typeof member === "string" ? mask(member) : member;
    });
  return Object.fromEntries(
    KINDS.map((kind, i) => [kind, sorted(lists[i].map((object) => normalize(ESSENTIALS[kind]?.(object) ?? object)))]),
  );
}
