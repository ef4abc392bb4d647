import * as selectors from "../../src/cel/devices.ts";
import { Engine } from "../../src/engine/engine.ts";
import { allocationOf, meaningOf } from "../../src/model/devices/v1-claims.ts";
import { allocationResultOf } from "../../src/model/devices/v1-results.ts";
import { sliceReader } from "../../src/model/devices/v1-slices.ts";
import { withClaims } from "../../src/model/shape.ts";
import { node, shape, standing } from "../engine/fixtures.ts";
import { deviceClass } from "./objects.ts";

const readSlice = sliceReader(selectors);

/** The engine alone, fed with API objects. A pod is a list of claim specs, or of `{ id, spec }` for shared ones. */
export function bench(nodes, slices, { classes = [deviceClass()], policy } = {}) {
  const engine = new Engine({ policy });
  const catalog = new Map(classes.map((each) => [each.metadata.name, each]));
  for (const each of nodes) engine.setNode(typeof each === "string" ? node(each) : each);
  const setSlice = (each) => engine.devices.setSlice(each.metadata.name, readSlice(each));
  slices.forEach(setSlice);
  let shares = 0;
  const shapeWith = (claims, requests = { cpu: 1 }) => {
    const uses = claims.map((each, i) => ({
      name: `c${i}`,
      id: each.id,
      claim: meaningOf(each.spec ?? each, catalog).claim,
    }));
    return withClaims(shape(requests), { uses, rules: [] });
  };
  const b = {
    engine,
    setSlice,
    /** How many slices of searching the last decision took. */
    resumptions: 0,
    decide(mostResumptions = 2000) {
      engine.decide();
      for (b.resumptions = 0; engine.isSearching && b.resumptions < mostResumptions; b.resumptions++) {
        engine.search();
        engine.decide();
      }
    },
    addPod: (id, claims, { gang, requests } = {}) =>
      engine.setPod(id, { ...standing(), shape: shapeWith(claims, requests) }, gang),
    /** Its pods are named `id-0`, `id-1`… */
    addGang(id, pods) {
      engine.setWorkload(id, {
        ...standing(),
        podSets: pods.map((claims) => ({ shape: shapeWith(claims), count: 1 })),
      });
      for (const [i, claims] of pods.entries()) b.addPod(`${id}-${i}`, claims, { gang: id });
    },
    /** As another scheduler would. */
    allocate: (id, results) =>
      engine.devices.setClaim(id, results && allocationOf({ status: { allocation: { devices: { results } } } })),
    /** What would be written to each of the pod's claims. */
    allocationsOf(id, claims) {
      const sources = { classes: catalog, now: "2030-01-01T00:00:00Z", newShareId: () => `share-${shares++}` };
      return engine.kitOf(id)?.claims.map(({ picks }, i) => {
        const given = picks.map((pick) => ({ ...pick, device: engine.devices.deviceNamed(pick.deviceId) }));
        return allocationResultOf(claims[i].spec ?? claims[i], given, engine.nodeOf(id), sources);
      });
    },
    /** `request pool/device` for each device, or the reason. */
    outcomeOf: (id) =>
      engine
        .kitOf(id)
        ?.claims.flatMap(({ picks }) =>
          picks.map(({ request, deviceId }) => `${request} ${deviceId.replace(/^[^/]*\//, "")}`),
        ) ?? engine.explainPod(id),
    place(id, ...claims) {
      b.addPod(id, claims);
      b.decide();
      return b.outcomeOf(id);
    },
  };
  return b;
}
