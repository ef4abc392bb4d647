import { builtIn } from "../../../api/facts/index.ts";
import { jsonEqual } from "../../../api/json.ts";
import { defineKind, type Kind, statusFacet } from "../../../api/kind.ts";
import { nameColumn } from "../../../api/kinds/core/columns.ts";
import type { Draft } from "../../../api/object.ts";
import { customResourceDefinitions } from "../../../api/resources.ts";
import type { CustomResourceDefinition } from "../../../api/types/apiextensions-v1.ts";
import { CLEANUP_FINALIZER, condition, withConditions } from "./conditions.ts";
import { unknownFormats } from "./schema.ts";
import { validateDefinition, validateStatus } from "./validation.ts";

const NO_NAMES = { plural: "", kind: "" };

function defaults({ spec }: Draft<CustomResourceDefinition>): void {
  const { names, conversion } = spec;
  if (!names.singular && names.kind) names.singular = names.kind.toLowerCase();
  if (!names.listKind && names.kind) names.listKind = `${names.kind}List`;
  spec.conversion ??= { strategy: "None" };
  if (conversion?.webhook && !conversion.webhook.clientConfig && !conversion.webhook.conversionReviewVersions?.length)
    delete conversion.webhook;
  const service = conversion?.webhook?.clientConfig?.service;
  if (service) service.port ??= 443;
}

function recordStorageVersion(definition: Draft<CustomResourceDefinition>): void {
  const { spec, status } = definition;
  const storage = spec.versions?.find((version) => version.storage)?.name;
  const stored = status?.storedVersions ?? [];
  if (storage !== undefined && !stored.includes(storage))
    definition.status = { acceptedNames: NO_NAMES, ...status, storedVersions: [...stored, storage] };
}

function prepareDelete(definition: CustomResourceDefinition, nowMs: number): CustomResourceDefinition {
  const { status } = definition;
  // Unlike other kinds, a definition gets neither a grace period nor a new generation when it is deleted.
  const { deletionGracePeriodSeconds: _, generation = 1, ...metadata } = definition.metadata;
  const finalizers = [...new Set([...(metadata.finalizers ?? []), CLEANUP_FINALIZER])];
  const message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
  const conditions = withConditions(
    status?.conditions,
    [condition("Terminating", true, "InstanceDeletionPending", message)],
    nowMs,
  );
  return {
    ...definition,
    metadata: { ...metadata, generation: generation - 1, finalizers },
    status: { acceptedNames: NO_NAMES, ...status, conditions },
  };
}

export function definitionKind(): Kind<CustomResourceDefinition> {
  return defineKind<CustomResourceDefinition>({
    ...builtIn(customResourceDefinitions),
    requiresResourceVersion: true,
    defaults,
    prepareCreate: recordStorageVersion,
    prepareUpdate: recordStorageVersion,
    prepareDelete,
    validate: validateDefinition,
    warnings({ spec }, old) {
      const warningsOf = (versions: typeof spec.versions = []): Set<string> =>
        new Set(versions.flatMap(({ schema }) => unknownFormats(schema?.openAPIV3Schema)));
      const known = warningsOf(old?.spec.versions);
      return [...warningsOf(spec.versions)].filter((warning) => !known.has(warning));
    },
    changesGeneration: ({ spec }, old) => !jsonEqual(spec, old.spec),
    facets: { status: statusFacet((definition, _, at) => validateStatus(definition, at)) },
    columns: [
      nameColumn,
      { name: "Created At", type: "date", value: ({ metadata }) => metadata.creationTimestamp ?? "" },
    ],
  });
}
