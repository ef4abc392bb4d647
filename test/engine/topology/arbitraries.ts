import fc from "fast-check";

export const maybe = (arbitrary, oneIn = 3) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
export const some = (arbitrary) => fc.array(arbitrary, { minLength: 1, maxLength: 2 });
export const plain = (value) => JSON.parse(JSON.stringify(value));

export const app = fc.constantFrom("a", "b");
export const labels = fc.record({ app, rev: maybe(fc.constantFrom("1", "2"), 2) });
export const topologyKey = fc.constantFrom("host", "rack", "zone");
const labelSelector = fc.oneof(
  { weight: 4, arbitrary: app.map((value) => ({ matchLabels: { app: value } })) },
  fc.constant({ matchExpressions: [{ key: "app", operator: "Exists" }] }),
  app.map((value) => ({ matchExpressions: [{ key: "app", operator: "NotIn", values: [value] }] })),
);
const term = fc
  .tuple(
    fc.record({ topologyKey, labelSelector }),
    fc.constantFrom(
      {},
      {},
      {},
      { namespaces: ["x", "y"] },
      { namespaceSelector: {} },
      { namespaceSelector: { matchLabels: { team: "red" } } },
    ),
    fc.constantFrom({}, {}, { matchLabelKeys: ["rev"] }, { mismatchLabelKeys: ["rev"] }),
  )
  .map((parts) => Object.assign({}, ...parts));
const affinity = fc.record({
  requiredDuringSchedulingIgnoredDuringExecution: maybe(some(term), 2),
  preferredDuringSchedulingIgnoredDuringExecution: maybe(
    some(fc.record({ weight: fc.constant(10), podAffinityTerm: term })),
    6,
  ),
});
const spread = fc.record({
  topologyKey,
  labelSelector,
  maxSkew: fc.integer({ min: 1, max: 2 }),
  minDomains: maybe(fc.constant(3), 5),
  matchLabelKeys: maybe(fc.constant(["rev"])),
  nodeAffinityPolicy: maybe(fc.constant("Ignore")),
  whenUnsatisfiable: fc.constantFrom("DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"),
});
const port = fc.record({
  hostPort: fc.constant(80),
  protocol: fc.constantFrom("TCP", "TCP", "UDP"),
  hostIP: maybe(fc.constantFrom("10.0.0.1", "10.0.0.2")),
});
export const spec = fc.record({
  containers: fc.tuple(
    fc.record({
      resources: fc.constantFrom("1", "2").map((cpu) => ({ requests: { cpu } })),
      ports: maybe(fc.tuple(port), 6),
    }),
  ),
  nodeSelector: maybe(fc.constant({ zone: "z0" }), 8),
  affinity: maybe(fc.record({ podAffinity: maybe(affinity, 2), podAntiAffinity: affinity }), 2),
  topologySpreadConstraints: maybe(some(spread), 4),
});
export const nodeLabels = fc.record({
  zone: fc.constantFrom("z0", "z1", "z0", undefined),
  rack: fc.constantFrom("r0", "r1", "r2", undefined),
});
export const node = fc.record({ cpu: fc.integer({ min: 2, max: 6 }), labels: nodeLabels });
export const namespace = fc.constantFrom("x", "x", "y");
export const pick = fc.nat(20);
