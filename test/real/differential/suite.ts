import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, test } from "vitest";
import type { RealClusterOptions } from "../../../harness/real-cluster.ts";
import { startBerth, startRealCluster } from "../../support/real-cluster.ts";
import { connect, type Connection } from "./http.ts";
import { compareOn, type Scenario } from "./scenario.ts";
import { only, realKubeconfig } from "./settings.ts";

const BERTH_FLAGS = ["--in-memory", "--no-host-node", "--controllers", ""];

interface Suite {
  real: RealClusterOptions;
  berthFlags?: string[];
  scenarios: Scenario[];
  knownDifferences: { lines: RegExp }[];
}

/** Declares a test for each scenario. The result fills with the known differences that they meet. */
export function compareServers({ berthFlags = [], knownDifferences, ...suite }: Suite) {
  const scenarios = suite.scenarios.filter(({ name }) => only.test(name));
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
      realKubeconfig && !suite.real.version ? connect(realKubeconfig) : reach(startRealCluster(suite.real)),
      reach(startBerth({ flags: [...BERTH_FLAGS, ...berthFlags] })),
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

  return matched;
}
