import { POLICIES } from "../../src/engine/queue/policy.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { replay } from "../../src/simulate/replay.ts";
import { SimulatedFleet } from "../../src/simulate/shapes.ts";

export const HOUR = 3600;

export const fleetOf = (shortForm) => new SimulatedFleet(fleetFromShortForm(shortForm));

/** Each row is `[submit, run, gpus, more?]`, in seconds. */
export const jobsOf = (rows) =>
  rows.map(([submit, run, gpus, { limit, ...more } = {}], i) => ({
    id: `j${i}`,
    submitMs: submit * 1000,
    runMs: run * 1000,
    limitMs: limit && limit * 1000,
    gpus,
    cpus: 0,
    memoryBytes: 0,
    ...more,
  }));

export async function play(rows, { fleet = "1xa100-8", policy = "default", settings, queues } = {}) {
  const setup = { fleet: fleetOf(fleet), policy: { ...POLICIES[policy], ...settings }, queues };
  return (await replay(jobsOf(rows), setup)).outcomes;
}

export const startsOf = (outcomes) => outcomes.map(({ startMs }) => startMs && startMs / 1000);
