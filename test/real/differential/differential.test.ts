/** Sends the same requests to Berth and to kube-apiserver. Each file in `cases/` exports `scenarios`. */
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ALL_DRA_FEATURES } from "../../support/real-cluster.ts";
import { knownDifferences } from "./known-differences.ts";
import type { Scenario } from "./scenario.ts";
import { isWholeDefaultRun } from "./settings.ts";
import { compareServers } from "./suite.ts";

/** With this etcd, a watch without a version and `sendInitialEvents` work only on a resource that has no cache. */
const API_SERVER_FLAGS = ["--watch-cache-sizes=secrets#0"];

const scenarios = Object.values(import.meta.glob<{ scenarios: Scenario[] }>("./cases/*.ts", { eager: true })).flatMap(
  (file) => file.scenarios,
);

const matched = compareServers({
  real: { apiServerFlags: [...API_SERVER_FLAGS, ...ALL_DRA_FEATURES] },
  scenarios,
  knownDifferences,
});

describe.runIf(isWholeDefaultRun)("the known differences", () => {
  test("all still differ", () => {
    expect(knownDifferences.filter((entry) => !matched.has(entry)).map(({ lines }) => String(lines))).toEqual([]);
  });

  test("are all documented", () => {
    const page = readFileSync(new URL("../../../docs/differences.md", import.meta.url), "utf8").replace(/\s+/g, " ");
    expect(knownDifferences.map(({ note }) => note).filter((note) => !page.includes(note))).toEqual([]);
  });
});
