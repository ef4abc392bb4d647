import { qualifiedName } from "../../validation/names.ts";
import { required, type Rule } from "../../validation/rules.ts";

const MAX_PARAMETERS = 512;
const MAX_MAP_BYTES = 256 * 1024;

export const provisioner = required<string>((name, at) => qualifiedName(name.toLowerCase(), at));

export const boundedMap: Rule<Readonly<Record<string, string>>> = (map, at) => {
  if (Buffer.byteLength(Object.entries(map).flat().join("")) > MAX_MAP_BYTES) at.tooLong(MAX_MAP_BYTES);
};

export const parameters: Rule<Readonly<Record<string, string>>> = (map, at) => {
  if (Object.keys(map).length > MAX_PARAMETERS) return at.tooLong(MAX_PARAMETERS);
  if (Object.hasOwn(map, "")) at.invalid("", "a key can not be empty");
  boundedMap(map, at);
};
