import { expect, test } from "vitest";
import { spentInAll } from "../../src/cel/meter.ts";
import { gpuSlicesOf, GPU_CLASSES } from "../../src/model/devices/nvidia.ts";
import { backingsOf } from "../../src/model/devices/v1-claims.ts";
import { fleetFromShortForm } from "../../src/model/fleet.ts";
import { nodeModelOf } from "../../src/model/node.ts";
import { GPU, node } from "../engine/fixtures.ts";
import { bench } from "./bench.ts";
import { attribute, claimSpec, device, deviceClass, distinct, DRIVER, gpus, match, range, slice } from "./objects.ts";

const held = (pool, ...names) => names.map((name) => ({ request: "r", driver: DRIVER, pool, device: name }));
const shared = (name, capacity, more = {}) => device(name, { isShared: true, capacity, ...more });
const index = (test) => `${attribute("index")} ${test}`;
const taint = (effect) => ({ taints: [{ key: "ill", effect }] });

test.each([
  {
    name: "a later request gets the device that only it can use",
    devices: gpus(2),
    requests: [{}, { where: index("== 0") }],
    want: ["r0 n/gpu-1", "r1 n/gpu-0"],
  },
  {
    name: "All takes every match",
    devices: gpus(3),
    requests: [{ count: "All", where: index("> 0") }],
    want: ["r0 n/gpu-1", "r0 n/gpu-2"],
  },
  {
    name: "an alternative yields if the pod would not fit",
    devices: gpus(3),
    requests: [[{ count: 3 }, { count: 2 }], {}],
    want: ["r0/s1 n/gpu-0", "r0/s1 n/gpu-1", "r1 n/gpu-2"],
  },
  {
    name: "an alternative yields to the cap of 32 results",
    devices: gpus(40),
    requests: [[{ count: 33 }, {}]],
    want: ["r0/s1 n/gpu-0"],
  },
  {
    name: "admin access with count 2 gives two devices, busy or not",
    devices: gpus(2),
    busy: ["gpu-0", "gpu-1"],
    requests: [{ count: 2, adminAccess: true }],
    want: ["r0 n/gpu-0", "r0 n/gpu-1"],
  },
  {
    name: "a single device spares a free NUMA pair",
    devices: gpus(6),
    busy: ["gpu-2", "gpu-3", "gpu-5"],
    requests: [{}],
    want: ["r0 n/gpu-4"],
  },
  {
    name: "a matched pair takes the tighter group",
    devices: gpus(8),
    busy: ["gpu-4", "gpu-6"],
    requests: [{ count: 2 }],
    constraints: [match("numa")],
    want: ["r0 n/gpu-5", "r0 n/gpu-7"],
  },
  {
    name: "distinct values within one request",
    devices: gpus(5),
    requests: [{ count: 2 }],
    constraints: [distinct("numa")],
    want: ["r0 n/gpu-0", "r0 n/gpu-4"],
  },
  {
    name: "binding conditions go last",
    devices: [device("slow", { bindingConditions: ["Up"] }), device("quick")],
    requests: [{}],
    want: ["r0 n/quick"],
  },
  {
    name: "a tolerated taint",
    devices: [device("d", taint("NoExecute"))],
    requests: [{ tolerations: [{ operator: "Exists" }] }],
    want: ["r0 n/d"],
  },
  {
    name: "a candidate refused after consuming counters gives them back",
    devices: [
      device("big", { consumes: { memory: 4 }, attributes: { numa: 0 } }),
      ...["a", "b"].map((name) => device(name, { consumes: { memory: 2 }, attributes: { numa: 0 } })),
    ],
    counters: { set: { memory: 4 } },
    requests: [{ count: 2 }],
    constraints: [match("numa")],
    want: ["r0 n/a", "r0 n/b"],
  },
])("$name", ({ devices, counters, busy = [], requests, constraints, want }) => {
  const b = bench(["n"], [slice("n", devices, { counters })]);
  b.allocate("other", held("n", ...busy));
  expect(b.place("p", claimSpec(requests, { constraints }))).toEqual(want);
});

test.each([
  {
    requests: [{ where: index("> 9") }],
    want: `claim "c0", request "r0" needs 1 device: of 8 devices on 1 node, 8 in class gpu, 0 passing \`${index("> 9")}\``,
  },
  {
    requests: [{ count: 3, where: index("< 4") }],
    want: `of 8 devices on 1 node, 8 in class gpu, 4 passing \`${index("< 4")}\`, 3 without an untolerated taint, 2 free; but at most 2 on any node`,
  },
  { requests: [{ capacity: { memory: "1Ti" } }], want: "8 in class gpu, 0 able to give 1Ti of memory" },
  { requests: [{ count: "All" }], want: "needs all of a node's matching devices" },
  { requests: [[{ count: 7 }, { count: 9 }]], want: '; or request "r0/s1" needs 9 devices' },
  {
    requests: [{ count: 5 }],
    constraints: [match("numa")],
    want: `no node's free devices satisfy matchAttribute ${DRIVER}/numa; request "r0": of 8 devices`,
  },
  { requests: [{ count: 4 }, { count: 3 }], want: "no node can give all the devices at once" },
  {
    requests: [{ where: `${attribute("nope")} == 1` }],
    want: `claim "c0", request "r0": on device ${DRIVER}/n/gpu-1, selector \`${attribute("nope")} == 1\` failed: no such key: nope`,
  },
])("the reason says: $want", ({ requests, constraints, want }) => {
  const b = bench(
    ["n"],
    [
      slice(
        "n",
        gpus(8, (i) => (i === 3 ? taint("NoSchedule") : {})),
      ),
    ],
  );
  b.allocate("other", held("n", "gpu-0"));
  expect(b.place("p", claimSpec(requests, { constraints }))).toContain(want);
});

test("a selector that fails on one node stops the pod, until that node's slice is mended", () => {
  const b = bench(["a", "b"], [slice("a", gpus(1)), slice("b", [device("odd")])]);
  expect(b.place("p", claimSpec([{ where: index("== 0") }]))).toContain("no such key: index");
  b.setSlice(slice("b", []));
  b.decide();
  expect(b.outcomeOf("p")).toEqual(["r0 a/gpu-0"]);
});

test.each([
  {
    name: "an older generation is ignored",
    slices: [
      ["old", 1, 1],
      ["new", 2, 1],
    ],
    want: ["r0 p/new"],
  },
  {
    name: "an incomplete pool is not used",
    slices: [["a", 1, 2]],
    want: expect.stringContaining("has 1 of its 2 slices"),
  },
  {
    name: "a pool with a name twice is not used",
    slices: [
      ["a", 1, 2],
      ["a", 1, 2],
    ],
    want: expect.stringContaining("has two devices named a"),
  },
])("$name", ({ slices, want }) => {
  const parts = slices.map(([name, generation, resourceSliceCount], i) =>
    slice("n", [device(name)], { name: `s${i}`, pool: { name: "p", generation, resourceSliceCount } }),
  );
  expect(bench(["n"], parts).place("p", claimSpec([{}]))).toEqual(want);
});

test("All fails only on the node that sees a faulty pool", () => {
  const broken = slice("a", gpus(1), { name: "broken", pool: { resourceSliceCount: 2 } });
  const b = bench(["a", "b"], [slice("a", gpus(1)), broken, slice("b", gpus(2))]);
  expect(b.place("p", claimSpec([{ count: "All" }]))).toEqual(["r0 b/gpu-0", "r0 b/gpu-1"]);
});

test("a node that offers an earlier alternative wins over a fuller one", () => {
  const b = bench(["a", "b"], [slice("a", gpus(1)), slice("b", gpus(8))]);
  expect(b.place("p", claimSpec([[{ where: index("== 7") }, {}]]))).toEqual(["r0/s0 b/gpu-7"]);
});

test("a bare and a qualified name are one capacity", () => {
  const b = bench(["n"], [slice("n", [shared("nic", { bandwidth: "10G" })])]);
  b.allocate("other", [{ ...held("n", "nic")[0], shareID: "s", consumedCapacity: { [`${DRIVER}/bandwidth`]: "3G" } }]);
  const spec = claimSpec([{ capacity: { [`${DRIVER}/bandwidth`]: "4G" } }]);
  expect(b.place("p", spec)).toEqual(["r0 n/nic"]);
  expect(b.allocationsOf("p", [spec])[0].devices.results[0].consumedCapacity).toEqual({ bandwidth: "4G" });
  expect(b.place("q", claimSpec([{ capacity: { bandwidth: "4G" } }]))).toContain("0 free");
  expect(b.place("r", claimSpec([{ capacity: { bandwidth: "3G" } }]))).toEqual(["r0 n/nic"]);
});

test("shares go onto used devices, on whichever node", () => {
  const cards = (count) => range(count).map((i) => shared(`gpu-${i}`, { memory: "80Gi" }));
  const b = bench(["a", "b"], [slice("a", cards(1)), slice("b", cards(4))]);
  b.allocate("other", [{ ...held("b", "gpu-2")[0], shareID: "s", consumedCapacity: { memory: "40Gi" } }]);
  const quarter = claimSpec([{ capacity: { memory: "20Gi" } }]);
  expect(["p", "q", "r"].flatMap((id) => b.place(id, quarter))).toEqual(["r0 b/gpu-2", "r0 b/gpu-2", "r0 a/gpu-0"]);
});

test("the result carries the classes' config, then the claim's for the chosen requests, and the devices' reach", () => {
  const opaque = (parameters) => ({ driver: DRIVER, parameters });
  const term = (key) => ({ nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "Exists" }] }] });
  const devices = ["rack", "zone"].map((key) => device(key, { nodeSelector: term(key) }));
  const b = bench(
    [node("n", { labels: { rack: "1", zone: "a" } })],
    [slice({ perDeviceNodeSelection: true }, devices)],
    {
      classes: [deviceClass("gpu", { config: [{ opaque: opaque("class") }] })],
    },
  );
  const config = [["r0/s0"], ["r0"], undefined].map((requests, i) => ({ requests, opaque: opaque(i) }));
  const spec = claimSpec([[{ count: 3 }, { count: 2 }]], { config });
  b.place("p", spec);
  const [{ devices: result, nodeSelector }] = b.allocationsOf("p", [spec]);
  expect(result.config).toEqual([
    { source: "FromClass", requests: ["r0/s1"], opaque: opaque("class") },
    ...config.slice(1).map((entry) => ({ source: "FromClaim", ...entry })),
  ]);
  expect(nodeSelector.nodeSelectorTerms).toEqual([
    { matchExpressions: ["rack", "zone"].map((key) => ({ key, operator: "Exists" })) },
  ]);
});

function migBench(nodes) {
  const fleet = fleetFromShortForm(`${nodes}xa100pcie-8-mig`);
  return bench(fleet.map(nodeModelOf), fleet.flatMap(gpuSlicesOf), { classes: GPU_CLASSES });
}
const mig = (profile, count = 1) => ({
  count,
  deviceClassName: "mig.nvidia.com",
  where: `device.attributes["gpu.nvidia.com"].profile == "${profile}"`,
});
const ONE_PARENT = { constraints: [{ matchAttribute: "gpu.nvidia.com/parentUUID" }] };
const WHOLE_MIX = claimSpec([mig("1g.5gb", 2), mig("2g.10gb"), mig("3g.20gb")], ONE_PARENT);

test("partitions fill one GPU, smallest where they block least, and leave the others whole", () => {
  const b = migBench(1);
  const taken = [mig("1g.5gb"), mig("4g.20gb"), mig("2g.10gb")].flatMap((request, i) =>
    b.place(`p${i}`, claimSpec([request])),
  );
  expect(taken.map((pick) => pick.split("/")[1])).toEqual([
    "gpu-0-mig-1g5gb-19-6",
    "gpu-0-mig-4g20gb-5-0",
    "gpu-0-mig-2g10gb-14-4",
  ]);
  expect(b.place("whole", claimSpec([{ deviceClassName: "gpu.nvidia.com", count: 7 }]))).toHaveLength(7);
});

const times = (count, item) => range(count).map(() => item);
const fleetOf = (nodes, devices, ...more) => {
  const names = range(nodes).map((i) => `n${i}`);
  return bench(names, [...names.map((name) => slice(name, devices)), ...more]);
};
const cards = (count) => range(count).map((i) => shared(`gpu-${i}`, { memory: 100 }));
const fabric = (count) =>
  slice(
    { allNodes: true },
    range(count).map((i) => device(`nic-${i}`, { attributes: { index: 100 + i } })),
  );

test.each([
  ["32 devices where 31 exist", () => fleetOf(100, gpus(31)), [[claimSpec([{ count: 32 }])]]],
  ["32 requests for 31 devices", () => fleetOf(100, gpus(31)), [[claimSpec(times(32, {}))]]],
  [
    "16 requests that crowd 15 of 64 devices",
    () => fleetOf(20, gpus(64)),
    [[claimSpec([...times(16, {}), ...range(16).map((i) => ({ where: index(`< 15 && ${i} >= 0`) }))])]],
  ],
  [
    "9 requests of 8 alternatives for 8 devices",
    () => fleetOf(20, gpus(8)),
    [
      [
        claimSpec(
          times(
            9,
            range(8).map((i) => ({ where: index(`!= ${i}`) })),
          ),
        ),
      ],
    ],
  ],
  [
    "9 distinct values of 8",
    () => fleetOf(20, gpus(32)),
    [[claimSpec(times(9, {}), { constraints: [distinct("numa")] })]],
  ],
  [
    "more capacity than there is",
    () => fleetOf(20, cards(8)),
    [[claimSpec(range(30).map((i) => ({ capacity: { memory: 13 + i } })))]],
  ],
  ["shares that pair badly", () => fleetOf(20, cards(8)), [[claimSpec(times(17, { capacity: { memory: 34 } }))]]],
  ["more partitions than the counters allow", () => migBench(4), [[claimSpec([mig("3g.20gb", 16), mig("1g.5gb", 9)])]]],
  ["a gang one partitioned GPU too large", () => migBench(4), times(33, [WHOLE_MIX])],
  [
    "a gang one network device short",
    () => fleetOf(200, gpus(1), fabric(99)),
    times(100, [claimSpec([{ where: index(">= 100") }])]),
  ],
  [
    "a gang whose two roles crowd the same devices",
    () => fleetOf(50, gpus(8)),
    [...times(101, [claimSpec([{ count: 2 }])]), ...times(50, [claimSpec([{ count: 4 }])])],
  ],
])("%s is refused without a long search", (_, make, pods) => {
  const b = make();
  b.addGang("g", pods);
  b.decide(10);
  expect(b.engine.explainWorkload("g")).toMatch(/^Insufficient devices/);
  expect(b.resumptions).toBeLessThan(5);
});

test("a gang that takes every partition of every GPU is admitted", () => {
  const b = migBench(4);
  b.addGang("g", times(32, [WHOLE_MIX]));
  b.decide();
  expect(new Set(range(32).flatMap((i) => b.outcomeOf(`g-${i}`))).size).toBe(128);
});

/** Eight cards of 100, each to be filled exactly by three shares. */
const PUZZLE = [26, 27, 47, 28, 29, 43, 30, 31, 39, 32, 33, 35, 26, 36, 38, 27, 31, 42, 28, 32, 40, 29, 34, 37].sort(
  (a, b) => a - b,
);

test("a hard claim is undecided, delays nobody, and is admitted when its search ends", () => {
  const b = fleetOf(50, cards(5));
  const sizes = [26, 27, 47, 28, 29, 43, 30, 31, 39, 32, 33, 35, 26, 36, 38].sort((x, y) => x - y);
  b.addPod("hard", [claimSpec(sizes.map((memory) => ({ capacity: { memory } })))]);
  b.addPod("easy", [claimSpec([{}])]);
  b.decide(0);
  expect(b.outcomeOf("hard")).toContain("has not found an answer yet");
  expect(b.outcomeOf("easy")).toHaveLength(1);
  b.decide();
  expect(b.outcomeOf("hard")).toHaveLength(sizes.length);
});

test.each([
  ["a pod", (b, claims) => b.addPod("costly-0", claims)],
  ["a gang", (b, claims) => b.addGang("costly", [claims, claims])],
])("a costly selector of %s meets the devices a few at a time, and delays nobody", (name, add) => {
  const b = fleetOf(1, gpus(64));
  const twenty = JSON.stringify(range(20));
  const loops = `${twenty}.all(a, ${twenty}.all(b, ${twenty}.all(c, ${index("!= -1")})))`;
  b.addPod("easy", [claimSpec([{}])]);
  // What was learnt of a selector is kept by its text.
  add(b, [claimSpec([{ where: `${loops} && ${index("> 60")} && "${name}" != ""` }])]);
  const before = spentInAll();
  b.decide(0);
  const inOneRound = spentInAll() - before;
  expect(b.outcomeOf("costly-0")).toContain("has not found an answer yet");
  expect(b.outcomeOf("easy")).toHaveLength(1);
  b.decide();
  expect(b.outcomeOf("costly-0")).toEqual([expect.stringMatching(/gpu-6[123]$/)]);
  expect(inOneRound).toBeLessThan((spentInAll() - before) / 2);
});

test("a search that nobody waits for any more is dropped", () => {
  const b = fleetOf(1, cards(8));
  b.addPod("hard", [claimSpec(PUZZLE.map((memory) => ({ capacity: { memory } })))]);
  b.decide(0);
  expect(b.engine.isSearching).toBe(true);
  b.engine.removePod("hard");
  expect(b.engine.isSearching).toBe(false);
});

test.each([
  `device.attributes["${DRIVER}"].exists(name, name == "spare")`,
  `device.attributes["${DRIVER}"].size() == 2`,
  `"spare" in device.attributes["${DRIVER}"]`,
  `has(${attribute("spare")})`,
  `cel.bind(d, device, has(d.attributes["${DRIVER}"].spare))`,
  `device.attributes["${DRIVER}"].?spare.hasValue()`,
])("devices share no verdict where %s can tell them apart", (where) => {
  const devices = [{ numa: 0 }, { numa: 0, spare: true }].map((attributes, i) => device(`d${i}`, { attributes }));
  expect(bench(["n"], [slice("n", devices)]).place("p", claimSpec([{ where }]))).toEqual(["r0 n/d1"]);
});

test("a count that promises too much, because its devices overlap, is not trusted", () => {
  const classes = [deviceClass("gpu", { extendedResourceName: GPU })];
  const overlapping = slice(
    "a",
    gpus(2, () => ({ consumes: { memory: 1 } })),
    { counters: { set: { memory: 1 } } },
  );
  const b = bench(["a", "b"], [overlapping, slice("b", gpus(3))], { classes });
  b.engine.devices.setBackings(backingsOf(classes));
  for (const id of ["p", "q"]) b.addPod(id, [], { requests: { gpu: 2 } });
  b.decide();
  expect(b.engine.nodeOf("p")).toBe("b");
  expect(b.engine.explainPod("q")).toMatch(/^Insufficient devices/);
});
