/** The two JSON forms of OpenAPI. */
import type { JsonSchema } from "../../api/json-schema.ts";
import type { CatalogVersion } from "../catalog.ts";
import { Definitions } from "./definitions.ts";
import { type Operation, type Parameter, type PathItem, pathItemsOf } from "./operations.ts";

const REASONS: Readonly<Record<number, string>> = { 200: "OK", 201: "Created", 202: "Accepted" };

function pathsOf(
  items: readonly PathItem[],
  parameter: (from: Parameter) => object,
  operation: (from: Operation) => object,
): object {
  const pathItem = ({ parameters, operations }: PathItem): object => ({
    parameters: parameters.length > 0 ? parameters.map(parameter) : undefined,
    ...Object.fromEntries(
      operations.map((from) => [
        from.method,
        {
          operationId: from.id,
          ...operation(from),
          "x-kubernetes-action": from.action,
          "x-kubernetes-group-version-kind": from.kind,
        },
      ]),
    ),
  });
  return Object.fromEntries(items.map((item) => [item.path, pathItem(item)]));
}

function responses({ reply }: Operation, details: object): object {
  return Object.fromEntries(reply.codes.map((code) => [code, { description: REASONS[code], ...details }]));
}

const parameterV2 = (from: Parameter): Parameter & { required: true | undefined } => ({
  ...from,
  required: from.in === "path" || undefined,
});

function operationV2(from: Operation): object {
  const { body, reply } = from;
  const bodyParameters = body ? [{ name: "body", in: "body", required: body.required, schema: body.schema }] : [];
  return {
    consumes: body?.mediaTypes,
    produces: reply.mediaTypes,
    parameters: [...bodyParameters, ...from.parameters.map(parameterV2)],
    responses: responses(from, { schema: reply.schema }),
  };
}

function parameterV3(from: Parameter): object {
  const { type, ...rest } = parameterV2(from);
  return { ...rest, schema: { type } };
}

function content({
  mediaTypes,
  schema,
}: {
  readonly mediaTypes: readonly string[];
  readonly schema: JsonSchema;
}): object {
  return Object.fromEntries(mediaTypes.map((mediaType) => [mediaType, { schema }]));
}

function operationV3(from: Operation): object {
  const { body, reply } = from;
  return {
    parameters: from.parameters.map(parameterV3),
    requestBody: body && { content: content(body), required: body.required },
    responses: responses(from, { content: content(reply) }),
  };
}

const infoOf = (kubeVersion: string): object => ({ title: "Kubernetes", version: kubeVersion });

/** One document for the whole server. */
export function documentV2(versions: readonly CatalogVersion[], kubeVersion: string): Record<string, unknown> {
  const definitions = new Definitions(2);
  const items = versions.flatMap(({ entries }) => entries).flatMap((entry) => pathItemsOf(entry, definitions));
  const paths = pathsOf(items, parameterV2, operationV2);
  return { swagger: "2.0", info: infoOf(kubeVersion), paths, definitions: definitions.toJSON() };
}

/** One document for one API version. */
export function documentV3({ entries }: CatalogVersion, kubeVersion: string): object {
  const definitions = new Definitions(3);
  const items = entries.flatMap((entry) => pathItemsOf(entry, definitions));
  const paths = pathsOf(items, parameterV3, operationV3);
  return { openapi: "3.0.0", info: infoOf(kubeVersion), paths, components: { schemas: definitions.toJSON() } };
}
