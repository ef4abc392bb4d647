/**
 * Where Berth knowingly answers otherwise than Kubernetes. `lines` matches the suite's report lines, and `note`
 * must stand in `docs/differences.md`. An entry that no longer matches anything fails the suite.
 */
export const knownDifferences: { lines: RegExp; note: string }[] = [];
