import { decodeObject } from "../../codec/decode.ts";
import { plainCopy } from "../../input.ts";
import type { JsonObject } from "../../json.ts";
import type { KubeObject } from "../../object.ts";
import type { ObjectSchema } from "../../schema.ts";

/** An object as somebody wrote it: not defaulted, perhaps incomplete, perhaps with members that no kind has. */
export type Manifest = KubeObject & JsonObject;

/** Takes a remark on the field at `path`, such as `spec.rules[0].host`, or on the whole object if that is empty. */
export type Note = (path: string, text: string) => void;

/** Gives what takes a manifest's place: the object itself first, then any that it needs beside it. */
export type Upgrade = (manifest: Manifest, note: Note) => readonly KubeObject[];

/** A copy to work on, once its fields are known to have the types of the schema. Throws a `DecodeError`. */
export function checkedCopy<T extends KubeObject>(schema: ObjectSchema, manifest: Manifest): T {
  decodeObject(schema, manifest);
  return plainCopy({ ...manifest, metadata: manifest.metadata ?? {} }) as T;
}
