import { audit, createNodes, type Figures, indexIn, pod, podSpec, type Trial, ZONE } from "../fixtures.ts";
import { timeScheduling } from "./scheduling.ts";

/** 5,000 pods of mixed sizes on 500 nodes; a third of them name a zone. */
export async function podsWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick, schedulerName } = trial;
  const nodes = scaled(500);
  await createNodes(api, nodes);
  const zoneOf = new Map<string, number>();
  const pods = scaled(5000).map((i) => {
    const requests = { cpu: pick(["1", "2", "4"]), memory: pick(["1Gi", "8Gi"]) };
    const zone = pick([undefined, undefined, i % Math.min(4, nodes.length)]);
    if (zone === undefined) return pod(`pod-${i}`, podSpec(schedulerName, requests));
    zoneOf.set(`pod-${i}`, zone);
    return pod(`pod-${i}`, podSpec(schedulerName, requests, { nodeSelector: { [ZONE]: `zone-${zone}` } }));
  });
  const { figures, nodeOf } = await timeScheduling(trial, pods);
  for (const [name, zone] of zoneOf) audit(indexIn(nodeOf.get(name)) % 4 === zone, `${name} is outside zone-${zone}`);
  return figures;
}
