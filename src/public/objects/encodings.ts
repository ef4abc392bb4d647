import { DecodeError } from "../../api/codec/error.ts";
import { parseJson, stringifyJson } from "../../api/codec/json.ts";
import { decodeProtobuf, encodeProtobuf } from "../../api/codec/protobuf.ts";
import { parseYaml, parseYamlDocuments, stringifyYaml, textOf } from "../../api/codec/yaml.ts";
import type { Input } from "../../api/input.ts";
import { manifestsIn } from "../../api/manifests.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { decoded, type ReadOptions, schemaOf, splitResource, type Subject, subjectOf } from "./kinds.ts";

export interface Encode<Output> {
  <T extends KubeObject>(resource: Resource<T>, object: NoInfer<Input<T>>, options?: ReadOptions): Output;
  (object: object, options?: ReadOptions): Output;
}

export interface Decode<Source> {
  /** Throws a `DecodeError` if the object is of another kind. */
  <T extends KubeObject>(resource: Resource<T>, source: Source, options?: ReadOptions): T;
  (source: Source, options?: ReadOptions): KubeObject;
}

function encoder<Output>(encode: (subject: Subject, options: ReadOptions | undefined) => Output): Encode<Output> {
  return (...args: unknown[]) => {
    const [resource, object, options] = splitResource<[ReadOptions?]>(args);
    return encode(subjectOf(resource, object), options);
  };
}

function decoder<Source>(parse: (source: Source) => unknown): Decode<Source> {
  return (...args: unknown[]) => {
    const [resource, source, options] = splitResource<[ReadOptions?]>(args);
    return decoded(subjectOf(resource, parse(source as Source)), options);
  };
}

export const toJson = encoder((subject, options) => stringifyJson(decoded(subject, options, true)));
export const toYaml = encoder((subject, options) => stringifyYaml(decoded(subject, options, true)));
export const toProtobuf = encoder((subject, options) => {
  const { schema, object } = subject;
  if (!schema?.isBuiltIn)
    throw new DecodeError(`no kind "${object.kind}" of "${object.apiVersion}" has a protobuf form`);
  return encodeProtobuf(schema, decoded(subject, options));
});

export const fromJson = decoder<string | Uint8Array>((source) => parseJson(textOf(source)));
export const fromYaml = decoder<string | Uint8Array>((source) => parseYaml(source));
export const fromProtobuf = decoder<Uint8Array>((bytes) => decodeProtobuf(bytes, schemaOf));

/** The objects of a file as kubectl reads it: any number of YAML or JSON documents, with lists opened. They are left as written. */
export function parseManifests(source: string | Uint8Array): KubeObject[] {
  return manifestsIn(parseYamlDocuments(source)).map((object) => ({ ...object, metadata: object.metadata ?? {} }));
}
