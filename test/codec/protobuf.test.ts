import fc from "fast-check";
import { expect, test } from "vitest";
import { DecodeError } from "../../src/api/codec/error.ts";
import {
  decodeProtobuf,
  encodeProtobuf,
  encodeListHead,
  encodeListItem,
  encodeWatchFrame,
} from "../../src/api/codec/protobuf.ts";
import { builtIn, schemaNamed } from "../../src/api/facts/index.ts";
import { customResourceDefinitions, pods } from "../../src/api/resources.ts";
import { arbitraryObject } from "../support/arbitrary-objects.ts";

const pod = builtIn(pods).schema;
const schemaFor = (_, kind: string) => (kind === "Pod" ? pod : undefined);

/** A delimited field, for messages shorter than 128 bytes. */
function field(number: number, ...parts: (string | number[])[]): number[] {
  const bytes = parts.flatMap((part) => [...Buffer.from(part)]);
  return [number * 8 + 2, bytes.length, ...bytes];
}
const envelope = (kind: string, ...object: number[][]) =>
  Uint8Array.from([...Buffer.from("k8s\0"), ...field(1, field(1, "v1"), field(2, kind)), ...field(2, ...object)]);

test.each([
  {
    name: "plain zeros are absent, and a pointer's zero stays",
    bytes: envelope("Pod", field(1, field(1, "p"), field(2, ""), field(8)), field(2, [11 * 8, 0], [4 * 8, 0])),
    want: { metadata: { name: "p" }, spec: { terminationGracePeriodSeconds: 0 } },
  },
  {
    name: "an inlined struct is flattened",
    bytes: envelope("Pod", field(2, field(1, field(1, "v"), field(2, field(2))))),
    want: { spec: { volumes: [{ name: "v", emptyDir: {} }] } },
  },
  {
    name: "numbers may be packed",
    bytes: envelope("Pod", field(2, field(14, field(4, [1, 2]), [4 * 8, 3]))),
    want: { spec: { securityContext: { supplementalGroups: [1, 2, 3] } } },
  },
  { name: "unknown fields are skipped", bytes: envelope("Pod", field(15, "new"), [14 * 8, 1]), want: {} },
  { name: "options need no schema", bytes: envelope("DeleteOptions", field(5, "All")), want: { dryRun: ["All"] } },
])("$name", ({ bytes, want }) => {
  const { kind: _, apiVersion, ...rest } = decodeProtobuf(bytes, schemaFor);
  expect([apiVersion, rest]).toEqual(["v1", want]);
});

test.each([
  { bytes: Buffer.from("{}"), message: 'does not start with "k8s"' },
  { bytes: envelope("Widget"), message: 'no kind "Widget"' },
  { bytes: envelope("Pod", field(1, field(1, "name"))).slice(0, -1), message: "invalid protobuf" },
  { bytes: envelope("Pod", [1 * 8, 1]), message: "metadata has wire type 0" },
])("refused: $message", ({ bytes, message }) => {
  expect(() => decodeProtobuf(bytes, schemaFor)).toThrow(message);
});

test("nesting is limited", () => {
  const { schema } = builtIn(customResourceDefinitions);
  let openAPIV3Schema = {};
  for (let depth = 0; depth < 1000; depth++) openAPIV3Schema = { not: openAPIV3Schema };
  const bytes = encodeProtobuf(schema, { kind: "X", spec: { versions: [{ schema: { openAPIV3Schema } }] } } as object);
  expect(() => decodeProtobuf(bytes, () => schema)).toThrow("may not nest");
});

test("lists and watch frames read back", () => {
  const list = { kind: "PodList", apiVersion: "v1", metadata: { continue: "c" }, items: [{ metadata: { name: "p" } }] };
  const items = Buffer.concat(list.items.map((item) => encodeListItem(pod, item)));
  expect(decodeProtobuf(Buffer.concat([encodeListHead(list, items.length), items]), schemaFor)).toEqual(list);

  const object = { kind: "Status", apiVersion: "v1", code: 410 };
  const bytes = encodeProtobuf(schemaNamed("io.k8s.apimachinery.pkg.apis.meta.v1.Status"), object);
  const event = [...field(1, "ERROR"), ...field(2, field(1, [...bytes]))];
  expect([...encodeWatchFrame("ERROR", bytes)]).toEqual([0, 0, 0, event.length, ...event]);
  expect(decodeProtobuf(bytes, schemaFor)).toEqual(object);
});

test("damaged bytes give an object or a DecodeError", () => {
  const [object] = fc.sample(arbitraryObject(pods, 0.4), { seed: 1, numRuns: 1 });
  const whole = encodeProtobuf(pod, object);
  const outcomes = new Set();
  for (const [at, byte] of fc.sample(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { seed: 1, numRuns: 300 })) {
    try {
      outcomes.add(decodeProtobuf(Uint8Array.from(whole).fill(byte, at, at + 1), schemaFor).constructor);
    } catch (error) {
      outcomes.add(error.constructor);
    }
  }
  expect(outcomes).toEqual(new Set([Object, DecodeError]));
});
