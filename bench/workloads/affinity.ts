import { audit, createNodes, type Figures, indexIn, podSpec, range, type Trial, ZONE } from "../fixtures.ts";
import { timeScheduling } from "./scheduling.ts";

const HOST = "kubernetes.io/hostname";
const ZONES = 4;

/** Where a group's pods are, and where those of the group before it are. */
type Placed = readonly { readonly node: number; readonly zone: number }[];

interface Kind {
  readonly pods: number;
  readonly rules: (group: string, previous: string) => object;
  readonly holds: (own: Placed, previous: Placed) => boolean;
}

const term = (group: string, topologyKey: string): object => ({
  labelSelector: { matchLabels: { group } },
  topologyKey,
});
const must = (group: string, key: string): object => ({
  requiredDuringSchedulingIgnoredDuringExecution: [term(group, key)],
});
const would = (group: string, key: string): object => ({
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, podAffinityTerm: term(group, key) }],
});
const spread = (group: string, key: string, whenUnsatisfiable: string): object => ({
  ...term(group, key),
  maxSkew: 1,
  whenUnsatisfiable,
});
const distinct = (placed: Placed, level: "node" | "zone"): number => new Set(placed.map((at) => at[level])).size;

function zoneSkewOf(placed: Placed): number {
  const counts = range(ZONES).map((zone) => placed.filter((at) => at.zone === zone).length);
  return Math.max(...counts) - Math.min(...counts);
}

export const KINDS: readonly [Kind, ...Kind[]] = [
  {
    pods: 20,
    rules: (group) => ({ affinity: { podAntiAffinity: must(group, HOST) } }),
    holds: (own) => distinct(own, "node") === own.length,
  },
  {
    pods: ZONES,
    rules: (group) => ({ affinity: { podAntiAffinity: must(group, ZONE) } }),
    holds: (own) => distinct(own, "zone") === own.length,
  },
  {
    pods: 8,
    rules: (group) => ({ affinity: { podAffinity: must(group, ZONE), podAntiAffinity: must(group, HOST) } }),
    holds: (own) => distinct(own, "zone") === 1 && distinct(own, "node") === own.length,
  },
  {
    pods: 10,
    rules: (group, previous) => ({
      affinity: { podAffinity: must(previous, ZONE), podAntiAffinity: would(group, HOST) },
    }),
    holds: (own, previous) => own.every(({ zone }) => previous.some((at) => at.zone === zone)),
  },
  {
    pods: 30,
    rules: (group) => ({
      topologySpreadConstraints: [spread(group, ZONE, "DoNotSchedule"), spread(group, HOST, "ScheduleAnyway")],
    }),
    holds: (own) => zoneSkewOf(own) <= 1,
  },
  {
    pods: 20,
    rules: (group) => ({ topologySpreadConstraints: [spread(group, HOST, "DoNotSchedule")] }),
    holds: (own) => distinct(own, "node") === own.length,
  },
  {
    pods: 20,
    rules: (group, previous) => ({
      affinity: { podAffinity: would(previous, HOST), podAntiAffinity: would(group, ZONE) },
    }),
    holds: () => true,
  },
];

/** Fewer could not keep the largest groups apart. */
const FEWEST_NODES = 50;

/** 300 groups, of about 5,000 pods in all, on 500 nodes. Each has one of seven kinds of rule. */
export async function affinityWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick, schedulerName } = trial;
  await createNodes(api, range(Math.max(scaled(500).length, FEWEST_NODES)));
  const groups = scaled(300).map((i) => {
    const kind = i === 0 ? KINDS[0] : pick(KINDS);
    const requests = { cpu: pick(["1", "2", "4"]), memory: pick(["1Gi", "8Gi"]) };
    const spec = podSpec(schedulerName, requests, kind.rules(`g${i}`, `g${i - 1}`));
    const pods = range(kind.pods).map((j) => ({ metadata: { name: `g${i}-${j}`, labels: { group: `g${i}` } }, spec }));
    return { kind, pods };
  });
  const { figures, nodeOf } = await timeScheduling(
    trial,
    groups.flatMap(({ pods }) => pods),
  );
  let previous: Placed = [];
  for (const [i, { kind, pods }] of groups.entries()) {
    const own = pods
      .map(({ metadata }) => indexIn(nodeOf.get(metadata.name)))
      .map((node) => ({ node, zone: node % ZONES }));
    audit(kind.holds(own, previous), `g${i} breaks ${JSON.stringify(kind.rules(`g${i}`, `g${i - 1}`))}`);
    previous = own;
  }
  return figures;
}
