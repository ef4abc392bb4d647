import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeObject } from "../../src/api/codec/decode.ts";
import { parseJson, stringifyJson } from "../../src/api/codec/json.ts";
import { decodeProtobuf, encodeProtobuf } from "../../src/api/codec/protobuf.ts";
import { parseYaml, stringifyYaml } from "../../src/api/codec/yaml.ts";
import { builtIn } from "../../src/api/facts/index.ts";
import { arbitraryObject, builtInResources } from "../support/arbitrary-objects.ts";

test.each(builtInResources)("a $kind of $version comes back from every encoding as it went in", (resource) => {
  const { schema } = builtIn(resource);
  const roundTrips = (object) => {
    const text = stringifyJson(object);
    const copies = [
      object,
      parseJson(text),
      parseYaml(stringifyYaml(object)),
      decodeProtobuf(encodeProtobuf(schema, object), () => schema),
    ];
    for (const copy of copies) expect(stringifyJson(decodeObject(schema, copy))).toBe(text);
  };
  fc.assert(fc.property(arbitraryObject(resource, 1), roundTrips), { seed: 1, numRuns: 1 });
  fc.assert(fc.property(arbitraryObject(resource, 0.6), roundTrips), { seed: 2, numRuns: 5 });
});
