/** The paths and operations of an API version, before either version of OpenAPI gives them its form. */
import type { GroupVersionKind, JsonSchema } from "../../api/json-schema.ts";
import { ANY_SUBRESOURCE, type CatalogEntry, pathOf, type Subresource, type Verb } from "../catalog.ts";
import type { Definitions } from "./definitions.ts";

export type Method = "get" | "put" | "post" | "delete" | "patch";

export interface Parameter {
  readonly name: string;
  readonly in: "path" | "query";
  readonly type: "string" | "integer" | "boolean";
}

export interface Operation {
  readonly method: Method;
  readonly id: string;
  readonly action: string;
  readonly kind: GroupVersionKind;
  readonly parameters: readonly Parameter[];
  readonly body?: { readonly schema: JsonSchema; readonly mediaTypes: readonly string[]; readonly required: boolean };
  readonly reply: {
    readonly schema: JsonSchema;
    readonly mediaTypes: readonly string[];
    readonly codes: readonly number[];
  };
}

export interface PathItem {
  readonly path: string;
  readonly parameters: readonly Parameter[];
  readonly operations: readonly Operation[];
}

const query = (types: Readonly<Record<string, Parameter["type"]>>): Parameter[] =>
  Object.entries(types).map(([name, type]) => ({ name, in: "query", type }));

/** kubectl leaves validation to the server only if it finds `fieldValidation` on the kind's PATCH. */
const WRITE = query({ dryRun: "string", fieldManager: "string", fieldValidation: "string" });
const DELETE = query({
  dryRun: "string",
  gracePeriodSeconds: "integer",
  orphanDependents: "boolean",
  propagationPolicy: "string",
});
const SELECT = query({
  continue: "string",
  fieldSelector: "string",
  labelSelector: "string",
  limit: "integer",
  resourceVersion: "string",
  resourceVersionMatch: "string",
  timeoutSeconds: "integer",
});
const WATCH = query({ allowWatchBookmarks: "boolean", sendInitialEvents: "boolean", watch: "boolean" });
const LOG = query({
  container: "string",
  follow: "boolean",
  limitBytes: "integer",
  previous: "boolean",
  sinceSeconds: "integer",
  tailLines: "integer",
  timestamps: "boolean",
});

const STREAMS = query({ container: "string", stderr: "boolean", stdin: "boolean", stdout: "boolean", tty: "boolean" });

interface VerbForm {
  readonly method: Method;
  /** Starts the operation's id. */
  readonly word: string;
  readonly action: string;
  readonly parameters: readonly Parameter[];
  readonly codes: readonly number[];
}

/** A watch is a list with a parameter. */
const FORMS: Readonly<Record<Exclude<Verb, "watch">, VerbForm>> = {
  get: { method: "get", word: "read", action: "get", parameters: [], codes: [200] },
  list: { method: "get", word: "list", action: "list", parameters: [...SELECT, ...WATCH], codes: [200] },
  create: { method: "post", word: "create", action: "post", parameters: WRITE, codes: [201] },
  update: { method: "put", word: "replace", action: "put", parameters: WRITE, codes: [200, 201] },
  patch: {
    method: "patch",
    word: "patch",
    action: "patch",
    parameters: [...WRITE, ...query({ force: "boolean" })],
    codes: [200, 201],
  },
  delete: { method: "delete", word: "delete", action: "delete", parameters: DELETE, codes: [200, 202] },
  deletecollection: {
    method: "delete",
    word: "delete",
    action: "deletecollection",
    parameters: [...DELETE, ...SELECT],
    codes: [200],
  },
};

const TEXT_TYPES = ["application/json", "application/yaml"];
const BUILT_IN_TYPES = [...TEXT_TYPES, "application/vnd.kubernetes.protobuf"];
const PATCH_TYPES = ["application/apply-patch+yaml", "application/json-patch+json", "application/merge-patch+json"];
/** kubectl builds a strategic patch only for a kind that lists it. */
const BUILT_IN_PATCH_TYPES = [...PATCH_TYPES, "application/strategic-merge-patch+json"];

const pascalCase = (name: string): string =>
  name.replace(/(?:^|[.-]+)(.)/g, (_, letter: string) => letter.toUpperCase());

export function pathItemsOf({ kind, verbs, subresources }: CatalogEntry, definitions: Definitions): PathItem[] {
  const { resource, isCustom } = kind;
  const mediaTypes = isCustom ? TEXT_TYPES : BUILT_IN_TYPES;
  const idPrefix = pascalCase(
    isCustom ? resource.group.split(".").reverse().join(".") : resource.group.replace(/\.k8s\.io$/, "") || "core",
  );

  function operation(verb: keyof typeof FORMS, noun: string, subresource: Subresource | undefined): Operation {
    const { method, word, action, parameters, codes } = FORMS[verb];
    const { group, version, kind: kindName } = subresource?.body?.resource ?? resource;
    const id = `${word}${idPrefix}${pascalCase(resource.version)}${verb === "deletecollection" ? "Collection" : ""}${noun}`;
    const common = { method, id, action, kind: { group, version, kind: kindName }, parameters };
    if (subresource?.connects) {
      return {
        ...common,
        id: `connect${idPrefix}${pascalCase(resource.version)}${pascalCase(method)}${noun}`,
        action: "connect",
        kind: subresource.connects,
        parameters: subresource.name === "exec" ? [...query({ command: "string" }), ...STREAMS] : STREAMS,
        reply: { schema: { type: "string" }, mediaTypes: ["*/*"], codes: [200] },
      };
    }
    if (subresource?.name === "log")
      return { ...common, parameters: LOG, reply: { schema: { type: "string" }, mediaTypes: ["text/plain"], codes } };

    const object = subresource?.body
      ? definitions.body(subresource.body.schema, subresource.body.resource)
      : definitions.object(kind);
    const reply = { schema: verb === "list" ? definitions.list(kind) : object, mediaTypes, codes };
    switch (method) {
      case "get":
        return { ...common, reply };
      case "patch":
        return {
          ...common,
          reply,
          body: {
            schema: definitions.patch(),
            mediaTypes: isCustom ? PATCH_TYPES : BUILT_IN_PATCH_TYPES,
            required: true,
          },
        };
      case "delete":
        return {
          ...common,
          body: { schema: definitions.meta("DeleteOptions"), mediaTypes, required: false },
          reply:
            verb === "delete" && kind.returnsDeletedObject ? reply : { ...reply, schema: definitions.meta("Status") },
        };
      default:
        return { ...common, reply, body: { schema: object, mediaTypes, required: true } };
    }
  }

  function item(
    path: string,
    offered: readonly (keyof typeof FORMS)[],
    noun: string,
    subresource?: Subresource,
  ): PathItem {
    const served = offered.filter((verb) => (subresource?.verbs ?? verbs).includes(verb));
    return {
      path,
      parameters: [...path.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => ({ name, in: "path", type: "string" })),
      operations: served.map((verb) => operation(verb, noun, subresource)),
    };
  }

  const everywhere = `/${pathOf(resource)}/${resource.plural}`;
  const collection = resource.namespaced
    ? `/${pathOf(resource)}/namespaces/{namespace}/${resource.plural}`
    : everywhere;
  const noun = `${resource.namespaced ? "Namespaced" : ""}${resource.kind}`;
  return [
    item(everywhere, resource.namespaced ? ["list"] : [], `${resource.kind}ForAllNamespaces`),
    item(collection, ["list", "create", "deletecollection"], noun),
    item(`${collection}/{name}`, ["get", "update", "delete", "patch"], noun),
    ...subresources
      .filter(({ name }) => name !== ANY_SUBRESOURCE)
      .map((subresource) =>
        item(
          `${collection}/{name}/${subresource.name}`,
          ["get", "create", "update", "patch"],
          noun + pascalCase(subresource.name),
          subresource,
        ),
      ),
  ].filter(({ operations }) => operations.length > 0);
}
