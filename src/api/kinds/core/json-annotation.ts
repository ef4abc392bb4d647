/** Annotations from before their fields existed, which hold those fields as JSON. */
import { DecodeError, decodeValue } from "../../codec/decode.ts";
import { schemaNamed } from "../../facts/index.ts";
import type { Schema } from "../../schema.ts";
import { optional, type Rule } from "../../validation/rules.ts";

const coreSchema = (type: string): Schema => schemaNamed(`io.k8s.api.core.v1.${type}`);

export const listOf = (type: string): Schema => ({
  type: "array",
  listType: "atomic",
  items: coreSchema(type),
  isBuiltIn: true,
});

/** A rule for the annotation's text, at the path of all the annotations. */
export function jsonAnnotation<T>(key: string, schemaOf: () => Schema, rule: Rule<T>): Rule<string> {
  return optional((text, at) => {
    let value: T;
    try {
      value = decodeValue(schemaOf(), JSON.parse(text)) as T;
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof DecodeError)) throw error;
      return at.invalid(key, error.message);
    }
    rule(value, at.child(key));
  });
}
