/** The forerunner of the CustomResourceDefinition. Its name gives the kind and the group. */
import { builtIn } from "../facts/index.ts";
import { defineKind } from "../kind.ts";
import { nameColumn } from "../kinds/core/columns.ts";
import { thirdPartyResources } from "../resources.ts";
import type { CustomResourceDefinition } from "../types/apiextensions-v1.ts";
import type { APIVersion, ThirdPartyResource } from "../types/extensions-v1beta1.ts";
import { dnsLabel, dnsSubdomain } from "../validation/names.ts";
import { each, fields, immutable, required, uniqueBy, all } from "../validation/rules.ts";
import { annotated } from "./conversion.ts";

const APPROVAL = "api-approved.kubernetes.io";

function pluralOf(singular: string): string {
  if (singular.endsWith("endpoints")) return singular;
  return singular.replace(/[sy]?$/, (end) => (end === "y" ? "ies" : end === "s" ? "ses" : "s"));
}

/** Only the first version was ever served. */
export function definitionOf({ metadata, description, versions }: ThirdPartyResource): CustomResourceDefinition {
  const [first = "", ...domain] = (metadata.name ?? "").split(".");
  const group = domain.join(".");
  const kind = first.replace(/(?:^|-+)(.?)/g, (_, initial: string) => initial.toUpperCase());
  const singular = kind.toLowerCase();
  const plural = pluralOf(singular);
  const needsApproval = /(^|\.)(k8s|kubernetes)\.io$/.test(group) && !metadata.annotations?.[APPROVAL];
  const openAPIV3Schema = { type: "object", description, "x-kubernetes-preserve-unknown-fields": true };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: annotated(
      { ...metadata, name: `${plural}.${group}`, namespace: undefined },
      needsApproval ? { [APPROVAL]: "unapproved, formerly a ThirdPartyResource" } : {},
    ),
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural, singular },
      versions: [{ name: versions?.[0]?.name ?? "", served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  };
}

const versionList = required(all(each(fields<APIVersion>({ name: required(dnsLabel) })), uniqueBy("name")));

export const thirdPartyResourceKind = defineKind<ThirdPartyResource>({
  ...builtIn(thirdPartyResources),
  nameFaults: (name, isPrefix) => [
    ...dnsSubdomain.faults(name, isPrefix),
    ...(isPrefix || name.split(".").length > 2
      ? []
      : ["must be at least three segments long: <kind>.<domain>.<tld>, such as cron-tab.example.com"]),
  ],
  validate: ({ versions = [] }, at) => versionList(versions, at.child("versions")),
  validateUpdate: ({ versions }, old, at) =>
    immutable(versions?.[0], old.versions?.[0], at.child("versions").at(0), "objects are stored in this version"),
  warnings: ({ versions = [] }) => (versions.length > 1 ? ["versions: only the first is served"] : []),
  columns: [
    nameColumn,
    { name: "Description", value: ({ description = "" }) => description },
    { name: "Version(s)", value: ({ versions = [] }) => versions.map(({ name }) => name).join(",") },
  ],
});
