/** Warnings are found by rules too, which give each its path. These are the ones that pods and volumes share. */
import { FieldPath } from "../../field-path.ts";
import { milliValue } from "../../quantity.ts";
import type * as v1 from "../../types/core-v1.ts";
import { labelValue } from "../../validation/names.ts";
import { each, fields, type Rule } from "../../validation/rules.ts";
import { ZONE_LABEL } from "../../well-known.ts";
import { reportedAs } from "./shared-rules.ts";

export function warn(at: FieldPath, text: string): void {
  at.report("FieldValueInvalid", text, "");
}

export function warningsFrom(find: (root: FieldPath) => void): string[] {
  const root = FieldPath.root();
  find(root);
  return root.faults.map(({ field, message }) => `${field}: ${message}`);
}

export const says =
  (text: string): Rule<unknown> =>
  (_, at) =>
    warn(at, text);

/** Each with its successor, and the version that deprecated it. */
export const RENAMED_NODE_LABELS = new Map([
  ["beta.kubernetes.io/arch", { successor: "kubernetes.io/arch", since: "v1.14" }],
  ["beta.kubernetes.io/os", { successor: "kubernetes.io/os", since: "v1.14" }],
  ["failure-domain.beta.kubernetes.io/region", { successor: "topology.kubernetes.io/region", since: "v1.17" }],
  ["failure-domain.beta.kubernetes.io/zone", { successor: ZONE_LABEL, since: "v1.17" }],
  ["beta.kubernetes.io/instance-type", { successor: "node.kubernetes.io/instance-type", since: "v1.17" }],
]);

export function adviceOnNodeLabel(key: string): string | undefined {
  if (key === "node-role.kubernetes.io/master") return 'use "node-role.kubernetes.io/control-plane" instead';
  const renamed = RENAMED_NODE_LABELS.get(key);
  return renamed && `deprecated since ${renamed.since}; use "${renamed.successor}" instead`;
}

export const nodeLabel: Rule<string> = (key, at) => {
  const advice = adviceOnNodeLabel(key);
  if (advice) warn(at, `${key} is ${advice}`);
};

export const nodeTermWarnings = fields<v1.NodeSelectorTerm>({
  matchExpressions: each(
    fields({
      key: nodeLabel,
      values: each((value, at) =>
        labelValue.faults(value).forEach((fault) => warn(at, `${value} is invalid, ${fault}`)),
      ),
    }),
  ),
});

export const retiredVolumeWarnings = {
  photonPersistentDisk: says("deprecated in v1.11, non-functional in v1.16+"),
  scaleIO: says("deprecated in v1.16, non-functional in v1.22+"),

  storageos: reportedAs("storageOS", says("deprecated in v1.22, non-functional in v1.25+")),

  glusterfs: says("deprecated in v1.25, non-functional in v1.26+"),
  cephfs: says("deprecated in v1.28, non-functional in v1.31+"),
  rbd: says("deprecated in v1.28, non-functional in v1.31+"),
};

export function wholeBytes(...names: readonly string[]): Rule<Readonly<Record<string, string>>> {
  return (list, at) => {
    for (const name of names) {
      const amount = list[name];
      if (amount !== undefined && milliValue(amount) % 1000 !== 0)
        warn(at.at(name), `fractional byte value "${amount}" is invalid, must be an integer`);
    }
  };
}

const storage = wholeBytes("storage");

export const claimSpecWarnings = fields<v1.PersistentVolumeClaimSpec>({
  resources: fields({ requests: storage, limits: storage }),
});
