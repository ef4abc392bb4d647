import { groupBy } from "../api/collections.ts";
import type { PodReport, UsageSource } from "../api/metrics/report.ts";
import { messageOf } from "../api/errors.ts";
import { keyOf } from "../api/object.ts";
import { nodes, pods } from "../api/resources.ts";
import type { Runtime } from "../client/runtime.ts";
import { byNode } from "../controllers/shared/indexes.ts";
import { isSimulated } from "../model/node-kinds.ts";
import { simulatedNodeUsage, simulatedPodUsage } from "../node/simulated/usage.ts";
import type { Machines } from "./machines.ts";

const MOST_WARNINGS = 3;

/** Asks whichever node it is. One that Berth does not run reports nothing. */
export function nodeUsage(machines: Machines, currentRuntime: () => Runtime): UsageSource {
  return {
    async ofPods(asked, warnings) {
      const runtime = currentRuntime();
      const known = runtime.informers.of(nodes);
      const measuring = [...groupBy(asked, (pod) => machines.find(pod.spec.nodeName))].map(
        async ([machine, hosted]) => [
          ...((await machine?.podUsage(hosted).catch((error: unknown) => void warnings.push(messageOf(error)))) ?? []),
        ],
      );
      const measured = new Map((await Promise.all(measuring)).flat());
      await known.synced;
      const faults: string[] = [];
      const reports = asked.map((pod): PodReport | undefined => {
        if (!isSimulated(known.get(pod.spec.nodeName ?? ""))) return measured.get(pod.metadata.uid);
        const usage = simulatedPodUsage(pod, runtime.clock.nowMs());
        if (!("fault" in usage)) return usage;
        faults.push(`pod ${keyOf(pod.metadata)} reports no usage: ${usage.fault}`);
        return undefined;
      });
      warnings.push(...faults.slice(0, MOST_WARNINGS));
      if (faults.length > MOST_WARNINGS) warnings.push(`${faults.length - MOST_WARNINGS} more pods report no usage`);
      return reports;
    },

    async ofNodes(asked) {
      const runtime = currentRuntime();
      const known = runtime.informers.of(pods);
      await known.synced;
      const reports = asked.map(async (node) => {
        const { name } = node.metadata;
        if (isSimulated(node)) return simulatedNodeUsage(known.index(byNode).get(name).values(), runtime.clock.nowMs());
        return machines
          .find(name)
          ?.usage()
          .catch(() => undefined);
      });
      return Promise.all(reports);
    },
  };
}
