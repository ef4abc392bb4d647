/** All that extensions/v1beta1 serves. */
import { RE2JS } from "re2js";
import { decodeValue } from "../codec/decode.ts";
import { messageOf } from "../errors.ts";
import { schemaNamed } from "../facts/index.ts";
import { EXTENSIONS } from "../facts/special-types.ts";
import type { FieldPath } from "../field-path.ts";
import type { Kind, ScaleAccess } from "../kind.ts";
import { daemonSetKind } from "../kinds/apps/daemon-set.ts";
import { deploymentKind, ROLLBACK_TO } from "../kinds/apps/deployment.ts";
import { replicaSetKind } from "../kinds/apps/replica-set.ts";
import { replicaScale } from "../kinds/apps/replicated.ts";
import { autoscalerKind } from "../kinds/autoscaling/horizontal-pod-autoscaler.ts";
import { jobKind } from "../kinds/batch/job.ts";
import { defaultPodTemplate } from "../kinds/core/pod-template.ts";
import { ingressKind } from "../kinds/networking/ingress.ts";
import { networkPolicyKind } from "../kinds/networking/network-policy.ts";
import type { Draft, KubeObject } from "../object.ts";
import { formatLabelSelector, isEmptySelector } from "../selector.ts";
import type { Deployment, ReplicaSet } from "../types/apps-v1.ts";
import type { Job } from "../types/batch-v1.ts";
import type * as old from "../types/extensions-v1beta1.ts";
import type { HTTPIngressPath, Ingress } from "../types/networking-v1.ts";
import { autoscalerConversion } from "./autoscaler.ts";
import { jobConversion } from "./job.ts";
import { ingressConversion, networkPolicyConversion, OLD_PATH_TYPE } from "./networking.ts";
import { securityPolicyKind } from "./security-policy/kind.ts";
import { thirdPartyResourceKind } from "./third-party-resource.ts";
import { viewOf } from "./view.ts";
import { daemonSetConversion, deploymentConversion, replicaSetConversion } from "./workloads.ts";

/** Compiling a pattern takes time in step with its length, and no real path comes near this. */
const LONGEST_CHECKED_PATH = 4096;

/** Selectors could be edited, and a deletion left the pods running. */
function lenient<T extends KubeObject>(kind: Kind<T>): Kind<T> {
  return { ...kind, validateUpdate: undefined, orphansByDefault: true };
}

function alsoValidating<T extends KubeObject>(kind: Kind<T>, validate: NonNullable<Kind<T>["validate"]>): Kind<T> {
  return {
    ...kind,
    validate(object, at, previous) {
      kind.validate?.(object, at, previous);
      validate(object, at, previous);
    },
  };
}

function validateRollback({ metadata }: KubeObject, at: FieldPath): void {
  const revision = Number(metadata.annotations?.[ROLLBACK_TO]);
  if (revision < 0)
    at.child("spec").child("rollbackTo").child("revision").invalid(revision, "must be greater than or equal to 0");
}

/** Decoding leaves nothing of a selector in the flat form of 1.1, and the Job would claim every pod. */
function validateJobSelector({ spec: { selector } }: Job, at: FieldPath, previous: Job | undefined): void {
  if (!previous && selector && isEmptySelector(selector))
    at.child("spec").child("selector").invalid(selector, "empty selector is invalid for job; use matchLabels");
}

const pathsOf = (ingress: Ingress | undefined): (readonly HTTPIngressPath[])[] =>
  ingress?.spec?.rules?.map(({ http }) => http?.paths ?? []) ?? [];

function validatePatterns(ingress: Ingress, root: FieldPath, previous: Ingress | undefined): void {
  const accepted = new Set(pathsOf(previous).flatMap((paths) => paths.map(({ path }) => path)));
  for (const [rule, paths] of pathsOf(ingress).entries())
    for (const [index, { path, pathType }] of paths.entries()) {
      if (!path || pathType !== OLD_PATH_TYPE || accepted.has(path)) continue;
      const at = root.child("spec").child("rules").at(rule).child("http").child("paths").at(index).child("path");
      try {
        if (path.length > LONGEST_CHECKED_PATH) at.tooLong(LONGEST_CHECKED_PATH);
        else RE2JS.compile(path);
      } catch (error) {
        at.invalid(path, `must be a valid regex: ${messageOf(error)}`);
      }
    }
}

const oldScale: ScaleAccess<old.Deployment | old.ReplicaSet> = {
  ...replicaScale,
  form: {
    resource: { group: "extensions", version: "v1beta1", kind: "Scale" },
    schema: schemaNamed(`${EXTENSIONS}.Scale`),
    status: ({ spec: { selector }, status }): old.ScaleStatus => ({
      replicas: status?.replicas ?? 0,
      // A map cannot say what expressions do.
      selector: selector?.matchExpressions ? undefined : selector?.matchLabels,
      targetSelector: formatLabelSelector(selector),
    }),
  },
};

function exportable(kind: Kind): Kind {
  const statusSchema = kind.schema.fields?.get("status")?.schema;
  return {
    ...kind,
    exported(object, isExact) {
      const { name, generateName, namespace, labels, annotations, finalizers, ownerReferences } = object.metadata;
      const place = isExact ? { name, namespace } : { name: generateName ? undefined : name };
      const metadata = { ...place, generateName, labels, annotations, finalizers, ownerReferences };
      return { ...object, metadata, status: statusSchema && decodeValue(statusSchema, {}) };
    },
  };
}

const deprecated = (kind: Kind, successor: string): Kind => ({
  ...kind,
  deprecation: `extensions/v1beta1 ${kind.resource.kind} is deprecated, and Kubernetes no longer serves it; use ${successor}`,
});

const views: readonly Kind[] = [
  {
    ...viewOf(deploymentConversion, alsoValidating(lenient(deploymentKind), validateRollback), (deployment) =>
      deploymentKind.defaults?.(deployment as Draft<Deployment>),
    ),
    scale: oldScale,
  },
  {
    ...viewOf(replicaSetConversion, lenient(replicaSetKind), (set) =>
      replicaSetKind.defaults?.(set as Draft<ReplicaSet>),
    ),
    scale: oldScale,
  },
  viewOf(daemonSetConversion, lenient(daemonSetKind), ({ spec }) => defaultPodTemplate(spec.template)),
  viewOf(jobConversion, alsoValidating(jobKind, validateJobSelector), ({ spec }) => defaultPodTemplate(spec.template)),
  viewOf(autoscalerConversion, autoscalerKind),
  viewOf(ingressConversion, alsoValidating(ingressKind, validatePatterns)),
  viewOf(networkPolicyConversion, networkPolicyKind, (policy) => networkPolicyKind.defaults?.(policy)),
];

export const oldKinds: readonly Kind[] = [
  ...views,
  deprecated(securityPolicyKind, "Pod Security admission"),
  deprecated(thirdPartyResourceKind, "a CustomResourceDefinition"),
].map(exportable);
