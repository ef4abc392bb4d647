import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { resourceClaims, resourceClaimTemplates } from "../../resources.ts";
import type { ResourceClaim, ResourceClaimTemplate, ResourceClaimTemplateSpec } from "../../types/resource-v1.ts";
import { fields } from "../../validation/rules.ts";
import { validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { claimSpec, defaultClaimSpec, defaultTolerations } from "./claim-spec.ts";
import { claimStatusFacet } from "./claim-status.ts";
import { claimStateColumn, immutableSpec, templateMetadata } from "./rules.ts";

export const claimKind = defineKind<ResourceClaim>({
  ...builtIn(resourceClaims),
  defaults({ spec, status }) {
    defaultClaimSpec(spec);
    for (const { tolerations } of status?.allocation?.devices?.results ?? []) defaultTolerations(tolerations);
  },
  validate: validateSpec(claimSpec),
  validateUpdate: immutableSpec,
  facets: { status: claimStatusFacet },
  returnsDeletedObject: true,
  columns: [nameColumn, claimStateColumn, ageColumn],
});

export const claimTemplateKind = defineKind<ResourceClaimTemplate>({
  ...builtIn(resourceClaimTemplates),
  defaults: ({ spec }) => defaultClaimSpec(spec.spec),
  validate: validateSpec(fields<ResourceClaimTemplateSpec>({ metadata: templateMetadata, spec: claimSpec })),
  validateUpdate: immutableSpec,
  returnsDeletedObject: true,
  columns: [nameColumn, ageColumn],
});
