import type { FieldPath } from "../field-path.ts";
import type { Kind } from "../kind.ts";
import { parseApiVersion } from "../resource.ts";
import type { ObjectMeta, OwnerReference } from "../types/meta-v1.ts";
import { annotations, labels } from "./labels.ts";
import { dnsLabel, dnsSubdomain, pathSegment, qualifiedName } from "./names.ts";
import { check, immutableFields, nonNegative, type Rule } from "./rules.ts";

const ownerReferences: Rule<readonly OwnerReference[]> = (owners, at) => {
  let controller: OwnerReference | undefined;
  for (const owner of owners) {
    const { apiVersion, kind } = owner;
    const { version } = parseApiVersion(apiVersion);
    if (version === "" || version.includes("/"))
      at.child("apiVersion").invalid(apiVersion, "version must not be empty");
    for (const member of ["kind", "name", "uid"] as const)
      if (!owner[member]) at.child(member).invalid("", "must not be empty");
    if (apiVersion === "v1" && kind === "Event") at.invalid(owner, "/v1, Kind=Event is disallowed from being an owner");
    if (!owner.controller) continue;
    if (controller) {
      const both = `${controller.kind}/${controller.name} and ${kind}/${owner.name}`;
      return at.invalid(
        owners,
        `Only one reference can have Controller set to true. Found "true" in references for ${both}`,
      );
    }
    controller = owner;
  }
};

const finalizers: Rule<readonly string[]> = (names, at) => {
  for (const name of names) qualifiedName(name, at);
  if (names.includes("orphan") && names.includes("foregroundDeletion"))
    at.invalid(names, "finalizer orphan and foregroundDeletion cannot be both set");
};

const COMMON_FIELDS = Object.entries({ generation: nonNegative, labels, annotations, ownerReferences, finalizers }).map(
  ([member, rule]) => ({ member: member as keyof ObjectMeta, rule: rule as Rule<unknown> }),
);

const STANDARD_FINALIZERS = ["kubernetes", "orphan", "foregroundDeletion"];

export const standardOrQualifiedFinalizer: Rule<string> = (name, at) => {
  if (!name.includes("/") && !STANDARD_FINALIZERS.includes(name))
    at.invalid(name, "name is neither a standard finalizer name nor is it fully qualified");
};

/** The other groups only warn of a finalizer without a domain. */
const GROUPS_WITH_STRICT_FINALIZERS = new Set([
  "",
  "apps",
  "autoscaling",
  "batch",
  "discovery.k8s.io",
  "extensions",
  "networking.k8s.io",
  "rbac.authorization.k8s.io",
  "resource.k8s.io",
  "scheduling.k8s.io",
  "storage.k8s.io",
]);

function validateName(name: string, isPrefix: boolean, kind: Kind, at: FieldPath): void {
  const faults = kind.nameFaults ? kind.nameFaults(name, isPrefix) : dnsSubdomain.faults(name, isPrefix);
  for (const fault of faults.length > 0 ? faults : pathSegment.faults(name, isPrefix)) at.invalid(name, fault);
}

/** For every write of every kind. `at` is the path of `metadata`. What it shares with `old` has passed already. */
export function validateMetadata(metadata: ObjectMeta, kind: Kind, at: FieldPath, old?: ObjectMeta): void {
  const { name, generateName, namespace } = metadata;
  if (generateName && generateName !== old?.generateName)
    validateName(generateName, true, kind, at.child("generateName"));
  if (!name) at.child("name").required("name or generateName is required");
  else if (name !== old?.name) validateName(name, false, kind, at.child("name"));

  if (!kind.resource.namespaced) {
    if (namespace) at.child("namespace").forbidden("not allowed on this type");
  } else if (namespace) dnsLabel(namespace, at.child("namespace"));
  else at.child("namespace").required();

  for (const { member, rule } of COMMON_FIELDS) {
    const value = metadata[member];
    if (value !== old?.[member]) check(rule, value, at.child(member));
  }
  if (metadata.finalizers && !kind.isCustom && GROUPS_WITH_STRICT_FINALIZERS.has(kind.resource.group))
    metadata.finalizers.forEach((finalizer, i) =>
      standardOrQualifiedFinalizer(finalizer, at.child("finalizers").at(i)),
    );
}

const IMMUTABLE = [
  "name",
  "namespace",
  "uid",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
] as const;

/** What an update must satisfy besides `validateMetadata`. */
export function validateMetadataUpdate(metadata: ObjectMeta, old: ObjectMeta, at: FieldPath): void {
  if (old.deletionTimestamp && metadata.finalizers) {
    const known = new Set(old.finalizers);
    const added = [...new Set(metadata.finalizers)].filter((name) => !known.has(name)).sort();
    if (added.length > 0) {
      const list = `[]string{${added.map((name) => JSON.stringify(name)).join(", ")}}`;
      at.child("finalizers").forbidden(
        `no new finalizers can be added if the object is being deleted, found new finalizers ${list}`,
      );
    }
  }
  if ((metadata.generation ?? 0) < (old.generation ?? 0))
    at.child("generation").invalid(metadata.generation ?? 0, "must not be decremented");
  immutableFields(metadata, old, at, IMMUTABLE);
}
