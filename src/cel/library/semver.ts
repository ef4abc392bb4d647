import { compareSemvers, parseSemver, type Semver } from "../../api/semver.ts";
import { fail } from "../errors.ts";
import { scanCost } from "../meter.ts";
import { func, method, type Overload } from "../overload.ts";
import { BOOL, INT, opaqueType, STRING } from "../types.ts";
import { checkedInt, LibraryValue, type Value } from "../values.ts";
import { orderMethods } from "./ordered.ts";

export class SemverValue extends LibraryValue {
  readonly version: Semver;

  constructor(version: Semver) {
    super();
    this.version = version;
  }

  get typeName(): string {
    return SEMVER.name;
  }

  equals(other: Value): boolean {
    return other instanceof SemverValue && compareSemvers(this.version, other.version) === 0;
  }
}

export const SEMVER = opaqueType("kubernetes.Semver", SemverValue);

/** Drops a `v` and leading zeros, and fills in a missing minor or patch number. */
function normalized(text: string): string {
  const [, major, minor = "0", patch, rest = ""] = /^v?(\d+)(?:\.(\d+)(?:\.(\d+))?)?(\D.*)?$/s.exec(text) ?? [];
  if (major === undefined || (patch === undefined && rest !== "")) return text;
  return [major, minor, patch ?? "0"].map((digits) => digits.replace(/^0+(?=\d)/, "")).join(".") + rest;
}

export function semvers(): Overload[] {
  const parse = (text: string, normalizes = false): Semver | undefined =>
    parseSemver(normalizes ? normalized(text) : text);
  const isSemver = (text: string, normalizes?: boolean): boolean => parse(text, normalizes) !== undefined;
  const read = (text: string, normalizes?: boolean): SemverValue =>
    new SemverValue(parse(text, normalizes) ?? fail(`"${text}" is not a semantic version such as 1.2.3`));
  const scans = { cost: scanCost };
  return [
    func("semver", [STRING], SEMVER, read, scans),
    func("semver", [STRING, BOOL], SEMVER, read, scans),
    func("isSemver", [STRING], BOOL, isSemver, scans),
    func("isSemver", [STRING, BOOL], BOOL, isSemver, scans),
    ...orderMethods(SEMVER, (a, b) => compareSemvers(a.version, b.version)),
    ...(["major", "minor", "patch"] as const).map((part) =>
      method(part, [SEMVER], INT, ({ version }) => checkedInt(version[part])),
    ),
  ];
}
