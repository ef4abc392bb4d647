import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { type Column, defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { nodes } from "../../resources.ts";
import type { Node, NodeSpec, NodeStatus, Taint } from "../../types/core-v1.ts";
import { cidr, cidrWarnings, parseCidr } from "../../validation/ip.ts";
import { labelValue, qualifiedName } from "../../validation/names.ts";
import { absentAs, all, distinct, each, fields, required, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn, orNone } from "./columns.ts";
import { taintEffect } from "./pod/scheduling.ts";
import { defaultResourceList, resourceAmount } from "./resource-list.ts";

function defaultNode(node: Draft<Node>): void {
  const { spec, status } = node;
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
  const families = new Set(ranges.map((range) => parseCidr(range)?.family));
  if (ranges.length > 2 || (ranges.length === 2 && !(families.has(4) && families.has(6))))
    at.invalid(ranges, "may specify no more than one CIDR for each IP family");
};

/** Kubernetes reports these as members, not as map entries. */
const amounts: Rule<Readonly<Record<string, string>>> = (list, at) => {
  for (const [name, amount] of Object.entries(list)) resourceAmount(name, amount, at.child(name));
};

const nodeStatus = fields<NodeStatus>({
  capacity: amounts,
  allocatable: amounts,
  nodeInfo: fields({
    swap: fields({ capacity: (bytes, at) => (bytes > 0 ? undefined : at.invalid(bytes, "must be greater than zero")) }),
  }),
});

function validateNode({ spec, status }: Node, at: FieldPath, old: Node | undefined): void {
  if (spec?.taints) taints(spec.taints, at.child("metadata").child("taints"));
  if (spec?.podCIDRs) podCidrs(spec.podCIDRs, at.child("spec").child("podCIDRs"));
  if (status && status !== old?.status) nodeStatus(status, at.child("status"));
}

const uniqueAddresses = distinct<NonNullable<NodeStatus["addresses"]>[number]>(
  ({ type, address }) => `${type}/${address}`,
  (address, at) => at.duplicate(address),
);

function validateNodeUpdate({ spec = {}, status }: Node, { spec: old = {} }: Node, at: FieldPath): void {
  uniqueAddresses(status?.addresses ?? [], at.child("status").child("addresses"));
  const setOnce = (member: keyof NodeSpec, name: string): void => {
    if (old[member] && JSON.stringify(spec[member]) !== JSON.stringify(old[member]))
      at.child("spec").child(member).forbidden(`node updates may not change ${name} except from "" to valid`);
  };
  setOnce("podCIDRs", "podCIDR");
  setOnce("providerID", "providerID");
  if (spec.externalID !== old.externalID) at.child("spec").child("externalID").forbidden("may not be updated");
}

function dropDynamicConfig(node: Draft<Node>): void {
  if (node.spec?.configSource) delete node.spec.configSource;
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
  prepareCreate(node) {
    dropDynamicConfig(node);
    if (node.status?.config) delete node.status.config;
  },
  prepareUpdate: dropDynamicConfig,
  validate: validateNode,
  validateUpdate: validateNodeUpdate,
  warnings: ({ spec }) => spec?.podCIDRs?.flatMap((range, i) => cidrWarnings(`spec.podCIDRs[${i}]`, range)) ?? [],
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
