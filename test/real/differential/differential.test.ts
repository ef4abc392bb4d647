/** Sends the same requests to Berth and to kube-apiserver. Each file in `cases/` exports `scenarios`. */
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startBerth, startRealCluster } from "../../support/real-cluster.ts";
import { connect, type Connection } from "./http.ts";
import { knownDifferences } from "./known-differences.ts";
import { compareOn, type Scenario } from "./scenario.ts";
import { isWholeDefaultRun, only, realKubeconfig } from "./settings.ts";

/** With this etcd, a watch without a version and `sendInitialEvents` work only on a resource that has no cache. */
const API_SERVER_FLAGS = ["--watch-cache-sizes=secrets#0"];
const BERTH_FLAGS = ["--in-memory", "--no-host-node", "--controllers", ""];

const scenarios = Object.values(import.meta.glob<{ scenarios: Scenario[] }>("./cases/*.ts", { eager: true }))
  .flatMap((file) => file.scenarios)
  .filter(({ name }) => only.test(name));

const stops: (() => unknown)[] = [];
const matched = new Set<unknown>();
let real: Connection;
let berth: Connection;
let requests = 0;

async function reach(starting: Promise<{ kubeconfigPath: string; stop(): unknown }>) {
  const server = await starting;
  const connection = connect(server.kubeconfigPath);
  stops.push(connection.close, () => server.stop());
  return connection;
}

beforeAll(async () => {
  [real, berth] = await Promise.all([
    realKubeconfig ? connect(realKubeconfig) : reach(startRealCluster({ apiServerFlags: API_SERVER_FLAGS })),
    reach(startBerth({ flags: BERTH_FLAGS })),
  ]);
});

afterAll(async () => {
  for (const stop of stops) await stop();
  console.log(`compared ${requests} replies in ${scenarios.length} scenarios`);
});

async function check(scenario: Scenario) {
  const { steps, lines } = await compareOn(scenario, `diff-${randomBytes(4).toString("hex")}`, real, berth);
  requests += steps;
  const unexplained = lines.filter((line) => {
    const known = knownDifferences.filter((entry) => entry.lines.test(line));
    for (const entry of known) matched.add(entry);
    return known.length === 0;
  });
  if (steps === 0) throw new Error("the scenario compared nothing");
  // One cause often shows in every step, so each difference in a body is reported once.
  const distinct = new Map(
    unexplained.map((line) => [/ \| body\.(?!causes).*?: real .*?, berth \S*/.exec(line)?.[0] ?? line, line]),
  );
  if (distinct.size > 0) throw new Error(`${unexplained.length} differences:\n${[...distinct.values()].join("\n")}`);
}

for (const scenario of scenarios.filter(({ alone }) => !alone)) test.concurrent(scenario.name, () => check(scenario));
for (const scenario of scenarios.filter(({ alone }) => alone)) test(scenario.name, () => check(scenario));

describe.runIf(isWholeDefaultRun)("the known differences", () => {
  test("all still differ", () => {
    expect(knownDifferences.filter((entry) => !matched.has(entry)).map(({ lines }) => String(lines))).toEqual([]);
  });

  test("are all documented", () => {
    const page = readFileSync(new URL("../../../docs/differences.md", import.meta.url), "utf8").replace(/\s+/g, " ");
    expect(knownDifferences.map(({ note }) => note).filter((note) => !page.includes(note))).toEqual([]);
  });
});
