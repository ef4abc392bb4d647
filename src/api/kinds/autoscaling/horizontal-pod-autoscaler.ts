import { builtIn } from "../../facts/index.ts";
import type { FieldPath } from "../../field-path.ts";
import { isJsonObject, jsonEqual, type JsonObject } from "../../json.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { horizontalPodAutoscalers, horizontalPodAutoscalersV1 } from "../../resources.ts";
import type { HorizontalPodAutoscaler as V1 } from "../../types/autoscaling-v1.ts";
import type { HorizontalPodAutoscaler as V2, HorizontalPodAutoscalerStatus } from "../../types/autoscaling-v2.ts";
import { check, fields, nonNegative } from "../../validation/rules.ts";
import { droppingGated, validateSpec } from "../common.ts";
import { autoscalerColumns } from "./columns.ts";
import { defaultAutoscalerSpec } from "./defaults.ts";
import { toV1, toV2, withCarried } from "./v1-conversion.ts";
import { autoscalerSpec } from "./validation.ts";

const counts = fields<HorizontalPodAutoscalerStatus>({ currentReplicas: nonNegative, desiredReplicas: nonNegative });

function validateStatus({ status }: V1 | V2, _: unknown, at: FieldPath): void {
  check(counts, status, at.child("status"));
}

/** Once decoded, an empty list would pass for an absent one, and get the default policies. */
function refuseEmptyPolicies({ spec }: JsonObject, at: FieldPath): void {
  const behavior = isJsonObject(spec) && isJsonObject(spec.behavior) ? spec.behavior : {};
  for (const direction of ["scaleUp", "scaleDown"]) {
    const rules = behavior[direction];
    if (isJsonObject(rules) && jsonEqual(rules.policies, []))
      at.child("spec")
        .child("behavior")
        .child(direction)
        .child("policies")
        .required("must specify at least one Policy");
  }
}

export const autoscalerKind = defineKind<V2>({
  ...builtIn(horizontalPodAutoscalers),
  screen: refuseEmptyPolicies,
  defaults(autoscaler) {
    defaultAutoscalerSpec(autoscaler.spec);
    if (autoscaler.metadata.annotations) autoscaler.metadata = withCarried(autoscaler.metadata, {});
  },
  ...droppingGated<V2>(({ spec }) => {
    delete spec.behavior?.scaleUp?.tolerance;
    delete spec.behavior?.scaleDown?.tolerance;
  }),
  validate: validateSpec(autoscalerSpec),
  facets: { status: statusFacet<V2>(validateStatus) },
  columns: autoscalerColumns,
});

/** A part that v1 shows unchanged stays as stored, since the round trip loses detail such as the order of metrics. */
function toStored(autoscaler: V1, old: V2 | undefined): V2 {
  const converted = toV2(autoscaler);
  if (!old) return converted;
  const before = toV2(toV1(old));
  return {
    ...converted,
    spec: jsonEqual(converted.spec, before.spec) ? old.spec : converted.spec,
    status: jsonEqual(converted.status, before.status) ? old.status : converted.status,
  };
}

/** Annotations carry parts of both the spec and the status, so each write keeps the other's half of them. */
export const autoscalerV1Kind = defineKind<V1>({
  ...builtIn(horizontalPodAutoscalersV1),
  defaults({ spec }) {
    spec.minReplicas ??= 1;
  },
  prepareCreate: (autoscaler) => assignInPlace(autoscaler, { ...toV2(autoscaler), status: undefined }),
  prepareUpdate: (autoscaler, old) => assignInPlace(autoscaler, { ...toV2(autoscaler), status: toV2(old).status }),
  validate: (autoscaler, at) => autoscalerSpec(toV2(autoscaler).spec, at.child("spec")),
  facets: {
    status: { merge: (incoming, old) => toV1({ ...toV2(incoming), spec: toV2(old).spec }), validate: validateStatus },
  },
  columns: autoscalerColumns.map((column) => ({
    ...column,
    value: (autoscaler, nowMs) => column.value(toV2(autoscaler), nowMs),
  })),
  view: {
    storedAs: horizontalPodAutoscalers,
    toStored,
    fromStored: (stored: readonly V2[]) => stored.map(toV1),
  },
});

function assignInPlace(autoscaler: Draft<V1>, wanted: V2): void {
  const { metadata, spec } = toV1(wanted);
  autoscaler.metadata.annotations = metadata.annotations;
  autoscaler.spec = spec;
}
