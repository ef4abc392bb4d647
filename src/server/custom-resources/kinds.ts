import type { FieldFault, FieldPath } from "../../api/field-path.ts";
import type { JsonSchema } from "../../api/json-schema.ts";
import { jsonEqual, memberAt } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import type { KubeObject } from "../../api/object.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import type {
  CustomResourceDefinition,
  CustomResourceDefinitionSpec,
  CustomResourceDefinitionVersion,
} from "../../api/types/apiextensions-v1.ts";
import type { WebhookClient } from "../webhook-client.ts";
import { compileColumns } from "./columns.ts";
import { convertByWebhook, relabel, type Target } from "./conversion.ts";
import { checkScaleFields, customStatusFacet, scaleAccess } from "./subresources.ts";
import { byPreference, CompiledVersion } from "./version.ts";
import { type Storage, viewOf } from "./view.ts";

export function resourceOf({ group, names, scope }: CustomResourceDefinitionSpec, version: string): Resource {
  return { group, version, kind: names.kind, plural: names.plural, namespaced: scope === "Namespaced" };
}

function deprecationOf(
  spec: CustomResourceDefinitionSpec,
  version: CustomResourceDefinitionVersion,
): string | undefined {
  if (!version.deprecated) return undefined;
  const describe = ({ name }: CustomResourceDefinitionVersion): string => `${spec.group}/${name} ${spec.names.kind}`;
  const [best] = spec.versions.filter(({ served, deprecated }) => served && !deprecated).sort(byPreference);
  const advice = best && byPreference(best, version) < 0 ? `; use ${describe(best)}` : "";
  return version.deprecationWarning ?? `${describe(version)} is deprecated${advice}`;
}

function selectableFieldsOf({ selectableFields = [] }: CustomResourceDefinitionVersion): Kind["selectableFields"] {
  return Object.fromEntries(
    selectableFields.map(({ jsonPath }) => {
      const steps = jsonPath.slice(1).split(".");
      return [
        jsonPath.slice(1),
        (object: KubeObject) => String((memberAt(object, steps) as string | number | boolean | undefined) ?? ""),
      ];
    }),
  );
}

function unqualifiedFinalizers({ metadata }: KubeObject, old: KubeObject | undefined): string[] {
  return (metadata.finalizers ?? [])
    .filter(
      (name) =>
        !/\/|^(?:kubernetes|orphan|foregroundDeletion)$/.test(name) && !old?.metadata.finalizers?.includes(name),
    )
    .map(
      (name) => `metadata.finalizers: "${name}": prefer a domain-qualified finalizer name, such as example.com/${name}`,
    );
}

function kindOf(
  spec: CustomResourceDefinitionSpec,
  version: CustomResourceDefinitionVersion,
  shown: Target,
  storage: Storage,
): Kind {
  const { singular, listKind, shortNames, categories } = spec.names;
  const { status, scale } = version.subresources ?? {};
  const compiled = shown.version;
  const defaults = (object: KubeObject): void => {
    const filled = compiled.defaulted(object);
    if (filled !== object) Object.assign(object, filled);
  };
  const excusedFaults = new WeakMap<KubeObject, readonly FieldFault[]>();
  const validate = (object: KubeObject, at: FieldPath, old: KubeObject | undefined): void => {
    const excused = compiled.validate(object, at, old);
    if (excused.length > 0) excusedFaults.set(object, excused);
    if (scale) checkScaleFields(scale, object, at);
  };
  return {
    resource: resourceOf(spec, version.name),
    get schema() {
      return compiled.shape;
    },
    openApiSchema: compiled.props as JsonSchema,
    singular,
    listKind,
    shortNames,
    categories,
    isCustom: true,
    deprecation: deprecationOf(spec, version),
    requiresResourceVersion: true,
    defaults,
    // The creator's status has been cleared by now, and the schema may give one of its own.
    prepareCreate: compiled.props.properties?.status?.default === undefined ? undefined : defaults,
    validate,
    warnings: (object, old) => [
      ...(excusedFaults.get(object) ?? []).map(({ field, message }) => `${field}: ${message}`),
      ...unqualifiedFinalizers(object, old),
    ],
    changesGeneration: (object, old) => !jsonEqual({ ...object, metadata: undefined }, { ...old, metadata: undefined }),
    facets: status && { status: customStatusFacet((object, old, at) => validate(object, at, old)) },
    scale: scale && scaleAccess(scale),
    selectableFields: selectableFieldsOf(version),
    columns: compileColumns(version.additionalPrinterColumns),
    view: viewOf(storage, shown),
  };
}

/** The served versions of a valid definition, the preferred one first. */
export function kindsOf({ metadata, spec }: CustomResourceDefinition, webhooks?: WebhookClient): Kind[] {
  const targets = spec.versions.toSorted(byPreference).map((declared) => ({
    declared,
    apiVersion: apiVersionOf(resourceOf(spec, declared.name)),
    version: new CompiledVersion(declared),
  }));
  const target = targets.find(({ declared }) => declared.storage);
  if (target === undefined) return [];
  const storage: Storage = {
    resource: resourceOf(spec, target.declared.name),
    target,
    versions: new Map(targets.map(({ apiVersion, version }) => [apiVersion, version])),
    definedAt: Number(metadata.resourceVersion ?? 0),
    convert: webhooks && spec.conversion?.webhook ? convertByWebhook(webhooks, spec.conversion.webhook) : relabel,
  };
  return targets.filter(({ declared }) => declared.served).map((shown) => kindOf(spec, shown.declared, shown, storage));
}
