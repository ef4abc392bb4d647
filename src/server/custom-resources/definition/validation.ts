import { X509Certificate } from "node:crypto";
import type { FieldPath } from "../../../api/field-path.ts";
import type {
  CustomResourceConversion,
  CustomResourceDefinition,
  CustomResourceDefinitionNames as Names,
  CustomResourceDefinitionSpec,
} from "../../../api/types/apiextensions-v1.ts";
import { dnsSubdomain } from "../../../api/validation/names.ts";
import { check, each, fields, immutable, oneOf, optional, required, type Rule } from "../../../api/validation/rules.ts";
import { webhookClientConfig } from "../../../api/validation/webhook.ts";
import { REVIEW_VERSIONS } from "../conversion.ts";
import { checkKindName } from "../schema/extensions.ts";
import { APPROVAL_ANNOTATION, approvalOf, isEstablished } from "./conditions.ts";
import { checkVersions, versionName as label } from "./versions.ts";

const wellFormedNames = fields<Names>(
  {
    plural: optional(label),
    singular: optional(label),
    kind: optional(checkKindName),
    listKind: optional(checkKindName),
    shortNames: each(label),
    categories: each(label),
  },
  ({ kind, listKind }, at) => {
    if (kind && kind === listKind) at.child("listKind").invalid(listKind, "kind and listKind may not be the same");
  },
);

const group: Rule<string> = (name, at) => {
  const faults = dnsSubdomain.faults(name);
  if (faults.length > 0) at.invalid(name, faults.join(","));
  else if (!name.includes(".")) at.invalid(name, "should be a domain with at least one dot");
};

const spec = fields<CustomResourceDefinitionSpec>({
  group: required(group),
  scope: required(oneOf("Cluster", "Namespaced")),
  names: fields<Names>(
    { plural: required(), singular: required(), kind: required(), listKind: required() },
    wellFormedNames,
  ),
  preserveUnknownFields: (isSet, at) => {
    if (isSet)
      at.invalid(
        true,
        "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
      );
  },
});

const reviewVersions: Rule<readonly string[]> = (names, at) => {
  names.forEach((name, i) =>
    names.indexOf(name) < i ? at.at(i).invalid(name, "duplicate version") : label(name, at.at(i)),
  );
  if (!names.some((name) => REVIEW_VERSIONS.includes(name)))
    at.invalid(names, `must include at least one of ${REVIEW_VERSIONS.join(", ")}`);
};

function checkConversion({ strategy, webhook }: CustomResourceConversion, at: FieldPath): void {
  const configAt = at.child("webhookClientConfig");
  const versionsAt = at.child("conversionReviewVersions");
  check(required(oneOf("None", "Webhook")), strategy, at.child("strategy"));
  if (strategy === "Webhook") {
    check(required(webhookClientConfig, "required when strategy is set to Webhook"), webhook?.clientConfig, configAt);
    check(required(reviewVersions), webhook?.conversionReviewVersions, versionsAt);
    return;
  }
  const detail = "should not be set when strategy is not set to Webhook";
  if (webhook?.clientConfig) configAt.forbidden(detail);
  if (webhook?.conversionReviewVersions?.length) versionsAt.forbidden(detail);
}

function hasUsableBundle({ spec: { conversion } }: CustomResourceDefinition): boolean {
  const bundle = conversion?.webhook?.clientConfig?.caBundle;
  try {
    return !bundle || new X509Certificate(Buffer.from(bundle, "base64").toString()).raw.length > 0;
  } catch {
    return false;
  }
}

function checkApproval(
  definition: CustomResourceDefinition,
  old: CustomResourceDefinition | undefined,
  root: FieldPath,
): void {
  const { reason, message = "" } = approvalOf(definition) ?? {};
  const at = root.child("metadata").child("annotations").at(APPROVAL_ANNOTATION);
  if (old && approvalOf(old)?.reason === reason) return;
  if (reason === "MissingAnnotation") at.required(message);
  if (reason === "InvalidAnnotation") at.invalid(definition.metadata.annotations?.[APPROVAL_ANNOTATION], message);
}

export function validateStatus({ status }: CustomResourceDefinition, root: FieldPath): void {
  check(wellFormedNames, status?.acceptedNames, root.child("status").child("acceptedNames"));
}

function checkStoredVersions({ spec: { versions }, status }: CustomResourceDefinition, root: FieldPath): void {
  const stored = status?.storedVersions ?? [];
  const at = root.child("status").child("storedVersions");
  if (stored.length === 0) return at.invalid(null, "must have at least one stored version");
  for (const { name, storage } of versions ?? [])
    if (storage && !stored.includes(name)) at.invalid(stored, `must have the storage version ${name}`);
  stored.forEach((name, i) => {
    if (versions?.some((version) => version.name === name)) return;
    const advice = "objects may still be stored in it; rewrite them, then remove it from status.storedVersions";
    at.at(i).invalid(name, `missing from spec.versions; ${advice}`);
  });
}

export function validateDefinition(
  definition: CustomResourceDefinition,
  root: FieldPath,
  old: CustomResourceDefinition | undefined,
): void {
  const { metadata, spec: given } = definition;
  const at = root.child("spec");
  if (!old && metadata.name && metadata.name !== `${given.names.plural}.${given.group}`)
    root.child("metadata").child("name").invalid(metadata.name, 'must be spec.names.plural+"."+spec.group');
  spec(given, at);
  checkVersions(definition, old, at);
  if (given.conversion) checkConversion(given.conversion, at.child("conversion"));
  validateStatus(definition, root);
  checkStoredVersions(definition, root);
  checkApproval(definition, old, root);
  if (old === undefined) return;

  immutable(given.group, old.spec.group, at.child("group"));
  immutable(given.names.plural, old.spec.names.plural, at.child("names").child("plural"));
  if (!isEstablished(old)) return;
  immutable(given.scope, old.spec.scope, at.child("scope"));
  immutable(given.names.kind, old.spec.names.kind, at.child("names").child("kind"));
  // A chart may install a placeholder for a controller to fill in, but may not spoil a bundle that works.
  if (!hasUsableBundle(definition) && hasUsableBundle(old)) {
    const bundleAt = at.child("conversion").child("webhookClientConfig").child("caBundle");
    bundleAt.invalid(given.conversion?.webhook?.clientConfig?.caBundle, "unable to load root certificates");
  }
}
