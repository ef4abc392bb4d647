import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import type { KubeObject } from "../../object.ts";
import { storageClasses } from "../../resources.ts";
import type { TopologySelectorLabelRequirement, TopologySelectorTerm } from "../../types/core-v1.ts";
import type { StorageClass } from "../../types/storage-v1.ts";
import { qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  type Rule,
  each,
  fields,
  immutableFields,
  oneOf,
  optional,
  required,
  unique,
  uniqueBy,
} from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { parameters, provisioner } from "./rules.ts";

const topologyTerm = fields<TopologySelectorTerm>({
  matchLabelExpressions: all<readonly TopologySelectorLabelRequirement[]>(
    each(fields<TopologySelectorLabelRequirement>({ key: absentAs("", qualifiedName), values: required(unique) })),
    uniqueBy("key"),
  ),
});

/** Kubernetes also counts an empty term as a repeat. */
const distinctTerms: Rule<readonly TopologySelectorTerm[]> = (terms, at) => {
  const seen = new Set(["[]"]);
  terms.forEach(({ matchLabelExpressions = [] }, i) => {
    const identity = JSON.stringify(
      matchLabelExpressions.map(({ key, values }) => JSON.stringify([key, values.toSorted()])).sort(),
    );
    if (seen.has(identity)) at.at(i).child("matchLabelExpressions").duplicate("");
    seen.add(identity);
  });
};

const DEFAULT_CLASS_ANNOTATIONS = [
  "storageclass.kubernetes.io/is-default-class",
  "storageclass.beta.kubernetes.io/is-default-class",
];

export function isDefaultStorageClass({ metadata }: KubeObject): boolean {
  return DEFAULT_CLASS_ANNOTATIONS.some((key) => metadata.annotations?.[key] === "true");
}

export const storageClassKind = defineKind<StorageClass>({
  ...builtIn(storageClasses),
  defaults(storageClass) {
    storageClass.reclaimPolicy ??= "Delete";
    storageClass.volumeBindingMode ??= "Immediate";
  },
  validate: fields<StorageClass>({
    provisioner,
    parameters,
    reclaimPolicy: optional(oneOf("Delete", "Retain")),
    volumeBindingMode: oneOf("Immediate", "WaitForFirstConsumer"),
    allowedTopologies: all(each(topologyTerm), distinctTerms),
  }),
  validateUpdate(storageClass, old, at) {
    for (const name of ["parameters", "provisioner", "reclaimPolicy"] as const)
      if (!jsonEqual(storageClass[name], old[name])) at.child(name).forbidden(`updates to ${name} are forbidden.`);
    immutableFields(storageClass, old, at, ["volumeBindingMode"]);
  },
  returnsDeletedObject: true,
  columns: [
    { ...nameColumn, value: (one) => `${one.metadata.name}${isDefaultStorageClass(one) ? " (default)" : ""}` },
    { name: "Provisioner", value: (one) => one.provisioner },
    { name: "ReclaimPolicy", value: ({ reclaimPolicy = "" }) => reclaimPolicy },
    { name: "VolumeBindingMode", value: ({ volumeBindingMode = "" }) => volumeBindingMode },
    { name: "AllowVolumeExpansion", value: ({ allowVolumeExpansion = false }) => allowVolumeExpansion },
    ageColumn,
  ],
});
