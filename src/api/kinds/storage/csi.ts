/** What CSI drivers publish about themselves, their nodes and their free space. */
import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { type Column, defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { csiDrivers, csiNodes, csiStorageCapacities } from "../../resources.ts";
import type {
  CSIDriver,
  CSIDriverSpec,
  CSINode,
  CSINodeDriver,
  CSINodeSpec,
  CSIStorageCapacity,
  TokenRequest,
} from "../../types/storage-v1.ts";
import { labelSelector } from "../../validation/labels.ts";
import { dnsSubdomain, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  atLeast,
  atMost,
  each,
  eachInPlace,
  fields,
  immutable,
  immutableFields,
  isBlank,
  must,
  nonNegative,
  oneOf,
  required,
  type Rule,
  uniqueBy,
} from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { nonNegativeQuantity } from "../core/resource-list.ts";
import { csiDriverName } from "../core/volume/sources.ts";

const tokenLifetime = all(
  atLeast(600, "may not specify a duration less than 10 minutes"),
  atMost(2 ** 32, "may not specify a duration larger than 2^32 seconds"),
);

const tokenRequests: Rule<readonly TokenRequest[]> = (requests, at) => {
  const seen = new Set<string>();
  requests.forEach(({ audience, expirationSeconds }, i) => {
    if (seen.has(audience)) at.at(i).child("audience").duplicate(audience);
    else if (expirationSeconds !== undefined) tokenLifetime(expirationSeconds, at.at(i).child("expirationSeconds"));
    seen.add(audience);
  });
};

/** Behind a feature gate that is off by default. */
function dropGated({ spec }: Draft<CSIDriver>): void {
  delete spec.nodeAllocatableUpdatePeriodSeconds;
}

function flagColumn(name: string, flag: keyof CSIDriverSpec): Column<CSIDriver> {
  return { name, type: "boolean", value: ({ spec }) => spec[flag] === true };
}

export const csiDriverKind = defineKind<CSIDriver>({
  ...builtIn(csiDrivers),
  defaults({ spec }) {
    spec.attachRequired ??= true;
    spec.podInfoOnMount ??= false;
    spec.storageCapacity ??= false;
    spec.fsGroupPolicy ??= "ReadWriteOnceWithFSType";
    spec.requiresRepublish ??= false;
    spec.seLinuxMount ??= false;
    if (isBlank(spec.volumeLifecycleModes)) spec.volumeLifecycleModes = ["Persistent"];
  },
  prepareCreate(driver) {
    dropGated(driver);
    // Only an update starts the count.
    delete driver.metadata.generation;
  },
  prepareUpdate: dropGated,
  validate: validateSpec(
    fields<CSIDriverSpec>({
      fsGroupPolicy: oneOf("File", "None", "ReadWriteOnceWithFSType"),
      volumeLifecycleModes: eachInPlace(oneOf("Persistent", "Ephemeral")),
      tokenRequests,
    }),
  ),
  validateUpdate({ spec }, old, at) {
    // The misspelt path is the one that Kubernetes reports.
    immutable(spec.attachRequired, old.spec.attachRequired, at.child("spec").child("attachedRequired"));
    immutableFields(spec, old.spec, at.child("spec"), ["volumeLifecycleModes"]);
  },
  changesGeneration: specChanged,
  requiresResourceVersion: true,
  returnsDeletedObject: true,
  columns: [
    nameColumn,
    flagColumn("AttachRequired", "attachRequired"),
    flagColumn("PodInfoOnMount", "podInfoOnMount"),
    flagColumn("StorageCapacity", "storageCapacity"),
    {
      name: "TokenRequests",
      value: ({ spec }) => spec.tokenRequests?.map(({ audience }) => audience).join(",") ?? "<unset>",
    },
    flagColumn("RequiresRepublish", "requiresRepublish"),
    { name: "Modes", value: ({ spec }) => spec.volumeLifecycleModes?.join(",") || "<none>" },
    ageColumn,
  ],
});

const nodeDriver = fields<CSINodeDriver>(
  {
    name: csiDriverName,
    nodeID: required(must((id) => Buffer.byteLength(id) <= 256, "must be 256 characters or less")),
    allocatable: fields({ count: nonNegative }),
  },
  ({ topologyKeys = [] }, at) => {
    const seen = new Set<string>();
    for (const key of topologyKeys) {
      if (key === "") at.required();
      if (seen.has(key)) at.duplicate(key);
      seen.add(key);
      qualifiedName(key, at);
    }
  },
);

export const csiNodeKind = defineKind<CSINode>({
  ...builtIn(csiNodes),
  validate: validateSpec(
    fields<CSINodeSpec>({ drivers: all<readonly CSINodeDriver[]>(each(nodeDriver), uniqueBy("name")) }),
  ),
  validateUpdate({ spec }, old, at) {
    const before = new Map(old.spec.drivers.map((driver) => [driver.name, driver]));
    for (const driver of spec.drivers)
      if (!jsonEqual(driver, before.get(driver.name) ?? driver))
        at.child("spec").child("drivers").invalid(driver, "field is immutable");
  },
  requiresResourceVersion: true,
  returnsDeletedObject: true,
  columns: [nameColumn, { name: "Drivers", type: "integer", value: ({ spec }) => spec.drivers.length }, ageColumn],
});

export const csiStorageCapacityKind = defineKind<CSIStorageCapacity>({
  ...builtIn(csiStorageCapacities),
  validate: fields<CSIStorageCapacity>({
    nodeTopology: labelSelector,
    storageClassName: absentAs("", dnsSubdomain),
    capacity: nonNegativeQuantity,
  }),
  validateUpdate: (capacity, old, at) => immutableFields(capacity, old, at, ["nodeTopology", "storageClassName"]),
  requiresResourceVersion: true,
});
