import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { jsonEqual } from "../../json.ts";
import { type Column, defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { nodes } from "../../resources.ts";
import type { Node, NodeSpec, NodeStatus, Taint } from "../../types/core-v1.ts";
import { cidr, cidrWarnings } from "../../validation/ip.ts";
import { labelValue, qualifiedName } from "../../validation/names.ts";
import { absentAs, all, check, distinct, each, fields, positive, required, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn, orNone } from "./columns.ts";
import { jsonAnnotation, listOf } from "./json-annotation.ts";
import { taintEffect } from "./pod/scheduling.ts";
import { defaultResourceList, resourceAmount } from "./resource-list.ts";
import { anything, validateDualStack } from "./shared-rules.ts";

function defaultNode(node: Draft<Node>): void {
  const { spec, status } = node;
  // Dynamic kubelet configuration is gone from Kubernetes, but not from its schema.
  if (spec?.configSource) delete spec.configSource;
  if (status?.config) delete status.config;
  if (spec?.podCIDR && spec.podCIDR !== spec.podCIDRs?.[0]) spec.podCIDRs = [spec.podCIDR];
  else if (spec?.podCIDRs?.[0]) spec.podCIDR ||= spec.podCIDRs[0];
  defaultResourceList(status?.capacity);
  defaultResourceList(status?.allocatable);
  if (status?.capacity) status.allocatable ??= { ...status.capacity };
}

const taints = all<readonly Taint[]>(
  each(fields({ key: absentAs("", qualifiedName), value: labelValue, effect: required(taintEffect) })),
  distinct(
    ({ key, effect }) => `${key}:${effect}`,
    (taint, at) => at.duplicate(taint, "taints must be unique by key and effect pair"),
  ),
);

const podCidrs: Rule<readonly string[]> = (ranges, at) => {
  each(cidr)(ranges, at);
  validateDualStack(ranges, "CIDR", at);
};

/** Kubernetes reports these as members, not as map entries. */
const amounts: Rule<Readonly<Record<string, string>>> = (list, at) => {
  for (const [name, amount] of Object.entries(list)) resourceAmount(name, amount, at.child(name));
};

const nodeStatus = fields<NodeStatus>({
  capacity: amounts,
  allocatable: amounts,
});

const TAINTS = "scheduler.alpha.kubernetes.io/taints";
const AVOID_PODS = "scheduler.alpha.kubernetes.io/preferAvoidPods";
const taintsAnnotation = jsonAnnotation<Taint[]>(TAINTS, () => listOf("Taint"), taints);
const avoidPodsAnnotation = jsonAnnotation(AVOID_PODS, () => ({ type: "any" }), anything);

function validateNode({ metadata: { annotations }, spec, status }: Node, at: FieldPath, old: Node | undefined): void {
  const annotationsAt = at.child("metadata").child("annotations");
  check(taintsAnnotation, annotations?.[TAINTS], annotationsAt);
  check(avoidPodsAnnotation, annotations?.[AVOID_PODS], annotationsAt.child("AvoidPods"));
  if (spec?.taints) taints(spec.taints, at.child("metadata").child("taints"));
  if (spec?.podCIDRs) podCidrs(spec.podCIDRs, at.child("spec").child("podCIDRs"));
  const swapBytes = old ? undefined : status?.nodeInfo?.swap?.capacity;
  if (swapBytes !== undefined) positive(swapBytes, at.child("metadata").child("nodeSwapStatus").child("capacity"));
  if (status && status !== old?.status) nodeStatus(status, at.child("status"));
}

const uniqueAddresses = distinct<NonNullable<NodeStatus["addresses"]>[number]>(
  ({ type, address }) => `${type}/${address}`,
  (address, at) => at.duplicate(address),
);

function validateNodeUpdate({ spec = {}, status }: Node, { spec: old = {} }: Node, at: FieldPath): void {
  uniqueAddresses(status?.addresses ?? [], at.child("status").child("addresses"));
  const setOnce = (member: keyof NodeSpec, name: string): void => {
    if (old[member] && !jsonEqual(spec[member], old[member]))
      at.child("spec").child(member).forbidden(`node updates may not change ${name} except from "" to valid`);
  };
  setOnce("podCIDRs", "podCIDR");
  setOnce("providerID", "providerID");
  if (spec.externalID !== old.externalID) at.child("spec").child("externalID").forbidden("may not be updated");
}

function statusCell({ spec, status }: Node): string {
  const ready = status?.conditions?.findLast(({ type }) => type === "Ready");
  const word = ready === undefined ? "Unknown" : ready.status === "True" ? "Ready" : "NotReady";
  return spec?.unschedulable ? `${word},SchedulingDisabled` : word;
}

function rolesCell({ metadata }: Node): string {
  const prefix = "node-role.kubernetes.io/";
  const roles = Object.entries(metadata.labels ?? {}).map(([key, value]) =>
    key.startsWith(prefix) ? key.slice(prefix.length) : key === "kubernetes.io/role" ? value : "",
  );
  return orNone([...new Set(roles.filter(Boolean))].sort().join(","));
}

const addressColumn = (name: string, type: string): Column<Node> => ({
  name,
  priority: 1,
  value: ({ status }) => orNone(status?.addresses?.find((address) => address.type === type)?.address),
});

const infoColumn = (name: string, member: "osImage" | "kernelVersion" | "containerRuntimeVersion"): Column<Node> => ({
  name,
  priority: 1,
  value: ({ status }) => status?.nodeInfo?.[member] || "<unknown>",
});

export const nodeKind = defineKind<Node>({
  ...builtIn(nodes),
  defaults: defaultNode,
  validate: validateNode,
  validateUpdate: validateNodeUpdate,
  warnings: ({ spec = {} }) => [
    ...(spec.podCIDRs ?? []).flatMap((range, i) => cidrWarnings(`spec.podCIDRs[${i}]`, range)),
    ...(spec.externalID ? ["spec.externalID: this field is deprecated, and is unused by Kubernetes"] : []),
  ],
  keepsStatusOnCreate: true,
  facets: {
    status: statusFacet<Node>((node, old, at) => {
      validateNode(node, at, old);
      validateNodeUpdate(node, old, at);
    }),
  },
  selectableFields: { "spec.unschedulable": ({ spec }) => String(spec?.unschedulable ?? false) },
  columns: [
    nameColumn,
    { name: "Status", value: statusCell },
    { name: "Roles", value: rolesCell },
    ageColumn,
    { name: "Version", value: ({ status }) => status?.nodeInfo?.kubeletVersion ?? "" },
    addressColumn("Internal-IP", "InternalIP"),
    addressColumn("External-IP", "ExternalIP"),
    infoColumn("OS-Image", "osImage"),
    infoColumn("Kernel-Version", "kernelVersion"),
    infoColumn("Container-Runtime", "containerRuntimeVersion"),
  ],
});
