/** A version by Semantic Versioning 2.0.0. Build metadata is dropped, since it has no part in the order. */
export interface Semver {
  readonly major: bigint;
  readonly minor: bigint;
  readonly patch: bigint;
  readonly prerelease: readonly (bigint | string)[];
}

const SHAPE = /^(\d+)\.(\d+)\.(\d+)(?:-([\dA-Za-z.-]+))?(?:\+([\dA-Za-z.-]+))?$/;

function readNumber(digits: string): bigint | undefined {
  return /^(?:0|[1-9]\d{0,19})$/.test(digits) && BigInt(digits) < 2n ** 64n ? BigInt(digits) : undefined;
}

/** Strict: no `v`, no leading zeros, all three numbers. Undefined if the text is anything else. */
export function parseSemver(text: string): Semver | undefined {
  const match = SHAPE.exec(text);
  if (!match || match[5]?.split(".").includes("")) return undefined;
  const [major, minor, patch] = match.slice(1, 4).map(readNumber);
  const prerelease = match[4]?.split(".").map((part) => (/^\d*$/.test(part) ? readNumber(part) : part)) ?? [];
  if (major === undefined || minor === undefined || patch === undefined) return undefined;
  return prerelease.every((part) => part !== undefined) ? { major, minor, patch, prerelease } : undefined;
}

function order(a: bigint | string | undefined, b: bigint | string | undefined): -1 | 0 | 1 {
  if (a === b) return 0;
  if (a === undefined || b === undefined) return a === undefined ? -1 : 1;
  if (typeof a !== typeof b) return typeof a === "bigint" ? -1 : 1;
  return a < b ? -1 : 1;
}

export function compareSemvers(a: Semver, b: Semver): -1 | 0 | 1 {
  const byNumbers = order(a.major, b.major) || order(a.minor, b.minor) || order(a.patch, b.patch);
  if (byNumbers !== 0) return byNumbers;
  const count = Math.max(a.prerelease.length, b.prerelease.length);
  if (count > 0 && a.prerelease.length === 0) return 1;
  if (count > 0 && b.prerelease.length === 0) return -1;
  for (let i = 0; i < count; i++) {
    const byPart = order(a.prerelease[i], b.prerelease[i]);
    if (byPart !== 0) return byPart;
  }
  return 0;
}
