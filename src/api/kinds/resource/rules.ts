/** Rules that several kinds of `resource.k8s.io` share. */
import { stringifyJson } from "../../codec/json.ts";
import type { FieldPath } from "../../field-path.ts";
import { isJsonObject } from "../../json.ts";
import type { Column } from "../../kind.ts";
import type { KubeObject } from "../../object.ts";
import type { ObjectMeta } from "../../types/meta-v1.ts";
import type {
  DeviceSelector,
  DeviceTaint,
  OpaqueDeviceConfiguration,
  ResourceClaimConsumerReference,
} from "../../types/resource-v1.ts";
import { annotations, labels } from "../../validation/labels.ts";
import { cIdentifier, dnsSubdomain, labelValue, qualifiedName } from "../../validation/names.ts";
import {
  absentAs,
  all,
  each,
  fields,
  isBlank,
  maxBytes,
  maxItems,
  oneOf,
  optional,
  required,
  type Rule,
  uniqueBy,
} from "../../validation/rules.ts";
import { specChanged } from "../common.ts";
import { csiDriverName } from "../core/volume/sources.ts";
import { V1_LIMITS } from "./limits.ts";

/** For an expression, an opaque configuration and a device's status data. */
const MAX_TEXT_BYTES = V1_LIMITS.opaqueParametersMaxLength;
/** For requests, constraints, configurations, selectors and results. */
export const MAX_ITEMS = 32;

export const driverName = absentAs("", csiDriverName);

export function listOf<T>(max: number, item: Rule<T>, ...overall: readonly Rule<readonly T[]>[]): Rule<readonly T[]> {
  return all<readonly T[]>(maxItems(max), each(item), ...overall);
}

export const poolName = required<string>(
  all(maxBytes(V1_LIMITS.poolNameMaxLength), (name, at) => name.split("/").forEach((part) => dnsSubdomain(part, at))),
);

const identifier = all(maxBytes(32), cIdentifier);

/** An attribute's or a capacity's: `id` or `domain/id`. */
export const attributeName = required<string>((name, at) => {
  const [first = "", id, ...more] = name.split("/");
  if (id === undefined) return identifier(first, at);
  // Kubernetes lets a name with several slashes through.
  if (more.length > 0) return;
  if (first) driverName(first, at);
  else at.required("the domain must not be empty");
  if (id) identifier(id, at);
  else at.required("the name must not be empty");
});

export const jsonObject = required<unknown>((value, at) => {
  if (Buffer.byteLength(stringifyJson(value)) > MAX_TEXT_BYTES) at.tooLong(MAX_TEXT_BYTES);
  else if (!isJsonObject(value)) at.invalid("<value omitted>", "must be a valid JSON object");
});

export const opaque = required(fields<OpaqueDeviceConfiguration>({ driver: driverName, parameters: jsonObject }));

/** The server compiles each expression once these rules have passed; see `selectorsIn`. */
export const selectors = listOf(
  MAX_ITEMS,
  fields<DeviceSelector>({ cel: required(fields({ expression: maxBytes(MAX_TEXT_BYTES) })) }),
);

export const taintEffect = oneOf("NoExecute", "NoSchedule");

export const deviceTaint = fields<DeviceTaint>({
  key: absentAs("", qualifiedName),
  value: optional(labelValue),
  effect: required(taintEffect),
});

/** Only labels and annotations are copied from a template to its claims. */
export const templateMetadata: Rule<ObjectMeta> = (metadata, at) => {
  for (const [name, value] of Object.entries(metadata)) {
    if (name !== "labels" && name !== "annotations" && !isBlank(value)) at.child(name).forbidden("cannot be set");
  }
  labels(metadata.labels ?? {}, at.child("labels"));
  annotations(metadata.annotations ?? {}, at.child("annotations"));
};

export const consumer = fields<ResourceClaimConsumerReference>({
  resource: required(),
  name: required(),
  uid: required(),
});
export const distinctConsumers = uniqueBy("uid");

interface Reservable extends KubeObject {
  readonly status?: {
    readonly allocation?: object;
    readonly deallocationRequested?: boolean;
    readonly reservedFor?: readonly ResourceClaimConsumerReference[];
  };
}

/** `isClosed` says that the claim takes no new consumers. `at` is the path of `reservedFor`. */
export function validateReservations({ status }: Reservable, old: Reservable, isClosed: boolean, at: FieldPath): void {
  if (!status?.reservedFor?.length) return;
  if (!status.allocation) return at.forbidden("may not be specified when `allocated` is not set");
  if (!isClosed) return;
  const known = new Set(old.status?.reservedFor?.map(({ uid }) => uid));
  if (status.reservedFor.some(({ uid }) => !known.has(uid)))
    at.forbidden("new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set");
}

export const claimStateColumn: Column<Reservable> = {
  name: "State",
  value({ metadata, status }) {
    const states = [
      metadata.deletionTimestamp && "deleted",
      status?.allocation ? "allocated" : !metadata.deletionTimestamp && "pending",
      status?.allocation && status.reservedFor?.length && "reserved",
      status?.deallocationRequested && "deallocating",
    ];
    return states.filter(Boolean).join(",");
  },
};

type WithSpec = { readonly spec: unknown };

export function immutableSpec(object: WithSpec, old: WithSpec, at: FieldPath): void {
  if (specChanged(object, old)) at.child("spec").invalid(object.spec, "field is immutable");
}
