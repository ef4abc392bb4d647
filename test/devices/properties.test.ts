import fc from "fast-check";
import { expect, test } from "vitest";
import { POLICIES } from "../../src/engine/queue/policy.ts";
import { node } from "../engine/fixtures.ts";
import { bench } from "./bench.ts";
import { attribute, claimSpec, device, distinct, DRIVER, match, range, slice } from "./objects.ts";
import { devicesOf, faultInClaim, faultInUsage, product, waysToMeet, waysTogether } from "./oracle.ts";

const RUNS = Number(process.env.RUNS ?? 300);
const sometimes = (arbitrary, oneIn) =>
  fc.integer({ min: 1, max: oneIn }).chain((roll) => (roll === 1 ? arbitrary : fc.constant(undefined)));
const upTo = (max, min = 1) => fc.constantFrom(...range(max - min + 1).map((i) => i + min));
const listOf = (item, max, min = 1) =>
  upTo(max, min).chain((length) => fc.array(item, { minLength: length, maxLength: length }));

const policies = fc.constantFrom(
  undefined,
  undefined,
  { default: "1", validValues: ["1", "3"] },
  { default: "2", validRange: { min: "2", step: "2", max: "4" } },
);
const anyDevice = fc.record({
  kind: fc.constantFrom("a", "a", "b"),
  numa: fc.constantFrom(0, 0, 0, 1, 1, 1, "1", undefined),
  memory: upTo(6, 3),
  memoryName: fc.constantFrom("memory", `${DRIVER}/memory`),
  policy: policies,
  isShared: sometimes(fc.constant(true), 3),
  isTainted: sometimes(fc.constant(true), 8),
  consumes: sometimes(fc.record({ cores: upTo(3), lanes: upTo(2, 0) }), 3),
});
const sliceOf = (where, devices) =>
  slice(
    where,
    devices.map(({ kind, numa, memory, memoryName, policy, isShared, isTainted, consumes }, i) =>
      device(`d${i}`, {
        attributes: { kind, index: i, ...(numa !== undefined && { numa }) },
        capacity: { [memoryName]: { value: `${memory}`, requestPolicy: isShared && policy } },
        taints: isTainted && [{ key: "ill", effect: "NoSchedule" }],
        isShared,
        consumes,
      }),
    ),
    { counters: { set: { cores: 4, lanes: 2 } } },
  );
const inRack = {
  nodeSelector: { nodeSelectorTerms: [{ matchExpressions: [{ key: "rack", operator: "In", values: ["r0"] }] }] },
};

const anyAsk = (counts) =>
  fc.record({
    count: fc.constantFrom(...counts),
    where: fc.constantFrom(undefined, undefined, `${attribute("kind")} == "a"`, `${attribute("kind")} == "b"`),
    capacity: sometimes(fc.oneof(fc.record({ memory: upTo(4) }), fc.record({ [`${DRIVER}/memory`]: upTo(4) })), 2),
    tolerations: sometimes(fc.constant([{ key: "ill", operator: "Exists" }]), 2),
  });
function anyClaim(counts, mostRequests) {
  const exact = fc
    .tuple(anyAsk(counts), sometimes(fc.constant(true), 10))
    .map(([ask, adminAccess]) => ({ ...ask, adminAccess }));
  const request = fc.oneof(exact, exact, exact, listOf(anyAsk(counts), 3, 2));
  const constraint = fc
    .tuple(
      fc.constantFrom(match, match, distinct),
      fc.constantFrom("numa", "kind", "index"),
      sometimes(fc.constant(["r0"]), 4),
    )
    .map(([make, name, requests]) => make(name, requests));
  return fc
    .tuple(listOf(request, mostRequests), sometimes(listOf(constraint, 2), 2))
    .map(([requests, constraints]) => claimSpec(requests, { constraints }));
}
const COUNTS = [1, 1, 1, 1, 1, 2, 2, 2, 3, "All"];

const anyWorld = (mostNodes, mostDevices) =>
  fc.record({
    local: listOf(listOf(anyDevice, mostDevices, 2), mostNodes),
    far: sometimes(fc.tuple(fc.constantFrom({ allNodes: true }, inRack), listOf(anyDevice, 2)), 3),
    earlier: listOf(fc.tuple(anyClaim([1], 1), fc.nat(20)), 2, 0),
  });

/** Some devices are taken already, by claims that the brute-force solver has met. */
function build({ local, far, earlier }) {
  const nodes = local.map((_, i) => node(`n${i}`, { cpu: 3, labels: { rack: `r${i % 2}` } }));
  const slices = [...local.map((devices, i) => sliceOf(`n${i}`, devices)), ...(far ? [sliceOf(...far)] : [])];
  const devices = devicesOf(slices);
  const b = bench(nodes, slices, { policy: POLICIES.greedy });
  const taken = [];
  for (const [i, [spec, choice]] of earlier.entries()) {
    const ways = [...waysTogether([waysToMeet(spec, [nodes[choice % nodes.length]], devices)], taken, devices)];
    const results = ways[choice % ways.length]?.[0] ?? [];
    b.allocate(`earlier-${i}`, results);
    taken.push(...results);
  }
  return { b, nodes, devices, taken, slices };
}

/** Each distinct claim with the nodes of the pods that use it. */
function claimsOn(pods, nodes) {
  const uses = pods.flatMap((claims, pod) => claims.map((claim, index) => ({ claim, pod, index })));
  return uses
    .filter((use) => !use.claim.id || use === uses.find(({ claim }) => claim.id === use.claim.id))
    .map(({ claim, pod, index }) => ({
      pod,
      index,
      spec: claim.spec ?? claim,
      nodes: claim.id ? uses.filter((use) => use.claim.id === claim.id).map((use) => nodes[use.pod]) : [nodes[pod]],
    }));
}

const solutions = (pods, nodes, { devices, taken }) =>
  waysTogether(
    claimsOn(pods, nodes).map((claim) => waysToMeet(claim.spec, claim.nodes, devices)),
    taken,
    devices,
  );

/** Returns whether the gang fits. */
function checkGang(world, pods) {
  const { b, nodes, devices, taken } = world;
  b.addGang("g", pods);
  b.decide();
  expect(b.engine.isSearching).toBe(false);
  const fits = [...product(pods.map(() => nodes))]
    .filter((chosen) => nodes.every((each) => chosen.filter((other) => other === each).length <= 3))
    .some((chosen) => !solutions(pods, chosen, world).next().done);
  const chosen = pods.map((_, i) => nodes.find(({ name }) => name === b.engine.nodeOf(`g-${i}`)));
  expect(chosen.map(Boolean)).toEqual(pods.map(() => fits));
  if (!fits) expect(b.engine.explainWorkload("g")).toMatch(/^Insufficient /);
  const given = (fits ? claimsOn(pods, chosen) : []).flatMap(({ pod, index, spec, nodes: users }) => {
    const { results } = b.allocationsOf(`g-${pod}`, pods[pod])[index].devices;
    expect(faultInClaim(spec, results, users, devices)).toBeUndefined();
    return results;
  });
  expect(faultInUsage([...taken, ...given], devices)).toBeUndefined();
  return fits;
}

/** Both answers must be common, or the property would say little. */
function assertMixed(arbitraries, check) {
  const answers = [];
  fc.assert(
    fc.property(...arbitraries, (...values) => void answers.push(check(...values))),
    { seed: 5, numRuns: RUNS, endOnFailure: true },
  );
  const share = answers.filter(Boolean).length / answers.length;
  expect(Math.min(share, 1 - share)).toBeGreaterThan(0.15);
}

test("one pod fits exactly when brute force says so, with the earliest alternatives", () => {
  assertMixed([anyWorld(1, 6), listOf(anyClaim(COUNTS, 3), 2)], (description, claims) => {
    const world = build(description);
    if (!checkGang(world, [claims])) return false;
    const alternativesIn = (perClaim) =>
      perClaim.flatMap((results) => [...new Set(results.map(({ request }) => request))]).join();
    let earliest = "~";
    for (const solution of solutions([claims], world.nodes, world))
      if (alternativesIn(solution) < earliest) earliest = alternativesIn(solution);
    expect(alternativesIn(world.b.allocationsOf("g-0", claims).map(({ devices }) => devices.results))).toBe(earliest);
    return true;
  });
});

test("a node is given the devices that it would be given alone, whatever a node like it was given before", () => {
  const whole = fc
    .tuple(anyDevice, fc.constantFrom(undefined, "pci0", "pci1"), sometimes(fc.constant(true), 8))
    .map(([each, root, bindsLate]) => ({ ...each, isShared: undefined, consumes: undefined, root, bindsLate }));
  const wiredSliceOf = (where, devices) => {
    const made = sliceOf(where, devices);
    for (const [i, { root, bindsLate }] of devices.entries()) {
      const each = made.spec.devices[i];
      if (root) each.attributes["resource.kubernetes.io/pcieRoot"] = { string: root };
      if (bindsLate) Object.assign(each, { bindingConditions: ["ready"], bindingFailureConditions: ["failed"] });
    }
    return made;
  };
  const twist = sometimes(fc.tuple(fc.nat(5), whole), 3);
  assertMixed([listOf(whole, 6, 2), twist, listOf(anyClaim(COUNTS, 2), 2)], (devices, change, claims) => {
    const renamed = wiredSliceOf("n1", change ? devices.with(change[0] % devices.length, change[1]) : devices);
    for (const each of renamed.spec.devices) each.name = `other-${each.name}`;
    const nodes = ["n0", "n1"].map((name) => node(name, { cpu: 1 }));
    const alone = bench([nodes[1]], [renamed]);
    const beside = bench(nodes, [wiredSliceOf("n0", devices), renamed], { policy: POLICIES.greedy });
    alone.place("a", ...claims);
    for (const id of ["a", "b"]) beside.place(id, ...claims);
    const picksOnSecond = (b) => ["a", "b"].filter((id) => b.engine.nodeOf(id) === "n1").map(b.outcomeOf);
    expect(picksOnSecond(beside)).toEqual(picksOnSecond(alone));
    return picksOnSecond(alone).length > 0;
  });
});

test("a gang fits exactly when brute force says so, and again once what was in its way has gone", () => {
  const roles = listOf(fc.tuple(anyClaim(COUNTS, 2), upTo(2), sometimes(fc.constant(true), 4)), 2);
  assertMixed([anyWorld(3, 4), roles, anyClaim([1, 1, 2], 1)], (description, sets, spec) => {
    const world = build(description);
    const pods = sets.flatMap(([own, count, shares]) =>
      range(count).map(() => (shares ? [own, { id: "shared", spec }] : [own])),
    );
    if (checkGang(world, pods)) return true;
    for (const i of description.earlier.keys()) world.b.allocate(`earlier-${i}`, undefined);
    checkGang({ ...world, taken: [] }, pods);
    return false;
  });
});

test("through arrivals, departures and changed slices, nothing is overdrawn and no pod that fits waits", () => {
  const event = fc.oneof(
    { weight: 4, arbitrary: fc.record({ arrives: anyClaim([1, 1, 1, 1, 1, 2, "All"], 2) }) },
    { weight: 2, arbitrary: fc.record({ leaves: fc.nat(20) }) },
    { weight: 1, arbitrary: fc.record({ changes: fc.nat(20), devices: listOf(anyDevice, 4) }) },
  );
  assertMixed([anyWorld(3, 3), listOf(event, 10, 4)], (description, events) => {
    const { b, nodes, slices } = build({ ...description, earlier: [] });
    const pods = new Map();
    let waiting = [];
    for (const [time, { arrives, leaves, changes, devices: fresh }] of events.entries()) {
      const leaver = [...pods.keys()][leaves % pods.size];
      if (arrives) b.addPod(`p${time}`, pods.set(`p${time}`, [arrives]).get(`p${time}`));
      if (pods.delete(leaver)) b.engine.removePod(leaver);
      if (fresh) {
        const at = changes % slices.length;
        b.setSlice((slices[at] = sliceOf(slices[at].spec.nodeName ?? description.far[0], fresh)));
      }
      b.decide();
      const devices = devicesOf(slices);
      const podsOn = ({ name }) => [...pods.keys()].filter((id) => b.engine.nodeOf(id) === name);
      const taken = nodes.flatMap((each) =>
        podsOn(each).flatMap((id) => {
          const { results } = b.allocationsOf(id, pods.get(id))[0].devices;
          expect(faultInClaim(pods.get(id)[0], results, [each], devices)).toBeUndefined();
          return results;
        }),
      );
      expect(faultInUsage(taken, devices)).toBeUndefined();
      waiting = [...pods.keys()].filter((id) => b.engine.nodeOf(id) === undefined);
      for (const each of nodes.filter((other) => podsOn(other).length < 3))
        for (const id of waiting) expect(solutions([pods.get(id)], [each], { devices, taken }).next().done).toBe(true);
    }
    return waiting.length === 0;
  });
});
