import fc from "fast-check";
import { expect, test } from "vitest";
import { Engine } from "../../../src/engine/engine.ts";
import { POLICIES } from "../../../src/engine/queue/policy.ts";
import { podModelOf } from "../../../src/model/pod.ts";
import { localityOf } from "../../../src/model/topology/locality.ts";
import { node as nodeModel, standing } from "../fixtures.ts";
import {
  app,
  labels,
  maybe,
  namespace,
  node,
  nodeLabels,
  pick,
  plain,
  some,
  spec,
  topologyKey,
} from "./arbitraries.ts";
import { canPlace } from "./oracle.ts";

const REQUIRE = "berth.dev/require-topology";
const classes = { priority: new Map(), runtime: new Map() };
const work = (kind, most) =>
  fc.record({
    kind: fc.constant(kind),
    namespace,
    specs: some(spec),
    members: fc.array(fc.record({ labels, spec: fc.nat(1) }), { minLength: 1, maxLength: most }),
    annotations: fc.record({ [REQUIRE]: maybe(topologyKey, 4), "berth.dev/prefer-topology": maybe(topologyKey, 4) }),
  });
const event = fc.oneof(
  { weight: 3, arbitrary: work("pod", 1) },
  { weight: 2, arbitrary: work("gang", 4) },
  { weight: 2, arbitrary: work("job", 4) },
  fc.record({ kind: fc.constant("foreign"), namespace, labels, spec, pick }),
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("end"), pick }) },
  fc.record({ kind: fc.constant("relabelPod"), pick, app }),
  fc.record({ kind: fc.constant("relabelNode"), pick, labels: nodeLabels }),
  fc.record({ kind: fc.constant("relabelNamespace"), namespace, team: fc.constantFrom("red", "blue") }),
  fc.record({ kind: fc.constant("node"), node }),
);

function play(nodes, events, policy, seen) {
  const engine = new Engine({ policy });
  const world = { nodes: [], namespaces: {} };
  const all = [];
  let made = 0;
  const placed = () => all.flatMap(({ pods }) => pods.flatMap((pod) => (pod.node ? { pod, node: pod.node } : [])));
  const tellNode = (one) => engine.setNode(nodeModel(one.labels.host, { cpu: one.cpu, labels: one.labels }));
  const addNode = (one) =>
    tellNode((world.nodes[world.nodes.length] = { ...one, labels: { ...one.labels, host: `n${world.nodes.length}` } }));
  const modelOf = (pod) =>
    podModelOf({ metadata: pod.metadata, spec: { ...pod.spec, nodeName: pod.node?.labels.host } }, classes);
  const tellPod = (owner, pod) => engine.setPod(pod.metadata.name, modelOf(pod), owner.id);
  const at = (list, { pick: index }) => list[index % list.length];

  const submit = ({ kind, namespace: space, specs, members, annotations }) => {
    const pods = members.map((member) => ({
      metadata: { namespace: space, name: `p${made++}`, labels: member.labels, annotations },
      spec: specs[member.spec % specs.length],
    }));
    const owner = { id: kind === "pod" ? undefined : `w${made}`, kind, pods, required: annotations[REQUIRE] };
    all.push(owner);
    if (kind !== "job") for (const pod of pods) tellPod(owner, pod);
    const podSets = pods.map((pod) => ({
      shape: modelOf(pod).shape,
      count: 1,
      identity: kind === "job" ? pod.metadata : undefined,
    }));
    if (owner.id) engine.setWorkload(owner.id, { ...standing(), podSets, locality: localityOf([annotations]) });
  };
  const apply = {
    pod: submit,
    gang: submit,
    job: submit,
    node: (e) => addNode(e.node),
    foreign(e) {
      const pod = {
        metadata: { namespace: e.namespace, name: `p${made++}`, labels: e.labels },
        spec: e.spec,
        node: at(world.nodes, e),
      };
      tellPod((all[all.length] = { pods: [pod] }), pod);
    },
    end(e) {
      for (const { id, pods } of all.splice(e.pick % all.length, 1)) {
        if (id) engine.removeWorkload(id);
        for (const pod of pods) engine.removePod(pod.metadata.name);
      }
    },
    relabelPod(e) {
      const owner = at(
        all.filter(({ kind }) => kind !== "job"),
        e,
      );
      const [pod] = owner?.pods ?? [];
      if (pod)
        tellPod(
          owner,
          Object.assign(pod, { metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, app: e.app } } }),
        );
    },
    relabelNode: (e) =>
      tellNode(Object.assign(at(world.nodes, e), { labels: { ...e.labels, host: at(world.nodes, e).labels.host } })),
    relabelNamespace: (e) => engine.setNamespace(e.namespace, (world.namespaces[e.namespace] = { team: e.team })),
  };

  const waiting = () => all.filter(({ pods }) => !pods[0].node);
  const valuesOf = (key) => [...new Set(world.nodes.flatMap((one) => one.labels[key] ?? []))];
  const fits = ({ pods, required }, nodesFor) =>
    required
      ? valuesOf(required).some((value) =>
          canPlace(world, placed(), pods, (pod) => nodesFor(pod).filter((one) => one.labels[required] === value)),
        )
      : canPlace(world, placed(), pods, nodesFor);
  const nodeOf = (pod) => world.nodes.filter((one) => one.labels.host === engine.nodeOf(pod.metadata.name));

  /** One decision at a time, so that each is checked against what was there before it. */
  const settle = () => {
    for (let isComplete = false, rounds = 0; !isComplete;) {
      expect(rounds++).toBeLessThan(1000);
      ({ isComplete } = engine.decide(1));
      for (const owner of waiting()) {
        if (owner.id ? !engine.viewOf(owner.id).isAdmitted : nodeOf(owner.pods[0]).length === 0) continue;
        if (owner.kind === "job") for (const pod of owner.pods) tellPod(owner, pod);
        engine.decide(0);
        expect(fits(owner, nodeOf), "an admission breaks a rule").toBe(true);
        for (const pod of owner.pods) tellPod(owner, Object.assign(pod, { node: nodeOf(pod)[0] }));
        seen.admitted++;
        isComplete = false;
      }
    }
    for (const owner of waiting()) {
      const reason = owner.id ? engine.explainWorkload(owner.id) : engine.explainPod(owner.pods[0].metadata.name);
      if (policy.reserves && fits(owner, () => world.nodes)) expect(reason).toMatch(/^it fits, but/);
      else
        expect(
          fits(owner, () => world.nodes),
          `it waits though it fits: ${reason}`,
        ).toBe(false);
      expect(reason).toBeTruthy();
      if (!reason.startsWith("Insufficient")) seen.heldByRules++;
    }
  };
  for (const one of nodes) addNode(one);
  for (const e of events) {
    apply[e.kind](e);
    settle();
  }
}

test.each([
  { name: "without reservations", policy: POLICIES.greedy },
  { name: "with them", policy: POLICIES.default },
])("$name, every admission keeps every rule, and whatever could be admitted is", ({ policy }) => {
  const seen = { admitted: 0, heldByRules: 0 };
  const story = fc
    .tuple(fc.array(node, { minLength: 1, maxLength: 4 }), fc.array(event, { maxLength: 20, size: "max" }))
    .map(plain);
  fc.assert(
    fc.property(story, (drawn) => play(...drawn, policy, seen)),
    { seed: 6, numRuns: 400 },
  );
  expect(Math.min(seen.admitted, seen.heldByRules)).toBeGreaterThan(300);
});
