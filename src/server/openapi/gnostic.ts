/** OpenAPI 2 as the protobuf message `openapi.v2.Document` of the gnostic project, the only form that client-go asks for. */
import protobuf, { type Writer } from "protobufjs/minimal.js";
import { stringifyJson } from "../../api/codec/json.ts";
import { SCALAR_CODECS } from "../../api/codec/protobuf-scalars.ts";
import { DELIMITED, tagOf } from "../../api/codec/protobuf-wire.ts";
import { getOwn, isJsonObject, type JsonObject } from "../../api/json.ts";
import type { ScalarSchema } from "../../api/schema.ts";

/** Writes a JSON value as the field with this number. */
type Encoder = (writer: Writer, number: number, value: unknown) => void;

function scalar(type: ScalarSchema["type"]): Encoder {
  const codec = SCALAR_CODECS[type];
  return (writer, number, value) => codec.write(writer.uint32(tagOf(number, codec.wireType)), value);
}

const [text, flag, integer, double] = [scalar("string"), scalar("boolean"), scalar("int64"), scalar("double")];

function nested(writeFields: (writer: Writer, value: unknown) => void): Encoder {
  return (writer, number, value) => {
    writeFields(writer.uint32(tagOf(number, DELIMITED)).fork(), value);
    writer.ldelim();
  };
}

/** A message whose one field holds the value. */
const boxed = (inner: number, encode: Encoder): Encoder => nested((writer, value) => encode(writer, inner, value));

function repeated(encode: Encoder): Encoder {
  return (writer, number, value) => {
    for (const item of [value].flat()) encode(writer, number, item);
  };
}

const asObject = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});

function writeNamed(writer: Writer, number: number, name: string, encode: Encoder, value: unknown): void {
  text(writer.uint32(tagOf(number, DELIMITED)).fork(), 1, name);
  encode(writer, 2, value);
  writer.ldelim();
}

/** A map is a repeated `{1: name, 2: value}`. */
function named(encode: Encoder): Encoder {
  return (writer, number, map) => {
    for (const [name, value] of Object.entries(asObject(map))) writeNamed(writer, number, name, encode, value);
  };
}

/** Any value travels as YAML, which JSON is. */
const any = nested((writer, value) => text(writer, 2, stringifyJson(value)));

/** `extensions` numbers the field that holds the `x-` members. Other members that are not listed are left out. */
function message(
  fields: Readonly<Record<string, readonly [number: number, encode: Encoder]>>,
  extensions?: number,
): Encoder {
  return nested((writer, object) => {
    for (const [name, value] of Object.entries(asObject(object))) {
      if (value === undefined) continue;
      const field = getOwn(fields, name);
      if (field) field[1](writer, field[0], value);
      else if (extensions && name.startsWith("x-")) writeNamed(writer, extensions, name, any, value);
    }
  });
}

const oneOf =
  (choose: (value: unknown) => Encoder): Encoder =>
  (writer, number, value) =>
    choose(value)(writer, number, value);

const subschema = oneOf(() => schema);

const schema: Encoder = message(
  {
    $ref: [1, text],
    format: [2, text],
    title: [3, text],
    description: [4, text],
    multipleOf: [6, double],
    maximum: [7, double],
    exclusiveMaximum: [8, flag],
    minimum: [9, double],
    exclusiveMinimum: [10, flag],
    maxLength: [11, integer],
    minLength: [12, integer],
    pattern: [13, text],
    maxItems: [14, integer],
    minItems: [15, integer],
    uniqueItems: [16, flag],
    maxProperties: [17, integer],
    minProperties: [18, integer],
    required: [19, repeated(text)],
    enum: [20, repeated(any)],
    additionalProperties: [21, oneOf((value) => (typeof value === "boolean" ? boxed(2, flag) : boxed(1, schema)))],
    type: [22, boxed(1, text)],
    items: [23, boxed(1, subschema)],
    properties: [25, boxed(1, named(subschema))],
  },
  31,
);

const bodyParameter = boxed(1, message({ name: [2, text], in: [3, text], required: [4, flag], schema: [5, schema] }));
const queryParameter = boxed(
  2,
  boxed(3, message({ required: [1, flag], in: [2, text], name: [4, text], type: [6, text] })),
);
const pathParameter = boxed(
  2,
  boxed(4, message({ required: [1, flag], in: [2, text], name: [4, text], type: [5, text] })),
);
const parameter = oneOf((value) => {
  const place = asObject(value).in;
  return place === "body" ? bodyParameter : place === "path" ? pathParameter : queryParameter;
});
const parameters = repeated(boxed(1, parameter));

const response = message({ description: [1, text], schema: [2, boxed(1, schema)] });

const operation = message(
  {
    operationId: [5, text],
    produces: [6, repeated(text)],
    consumes: [7, repeated(text)],
    parameters: [8, parameters],
    responses: [9, boxed(1, named(boxed(1, response)))],
  },
  13,
);

const pathItem = message({
  get: [2, operation],
  put: [3, operation],
  post: [4, operation],
  delete: [5, operation],
  patch: [8, operation],
  parameters: [9, parameters],
});

export function encodeGnostic({ swagger, info, paths, definitions }: JsonObject): Uint8Array {
  const writer = protobuf.Writer.create();
  text(writer, 1, swagger);
  message({ title: [1, text], version: [2, text] })(writer, 2, info);
  boxed(2, named(pathItem))(writer, 8, paths);
  boxed(1, named(schema))(writer, 9, definitions);
  return writer.finish();
}
