import type { PodReport, UsageSource } from "../api/metrics/report.ts";
import { keyOf } from "../api/object.ts";
import { nodes, pods } from "../api/resources.ts";
import type { Runtime } from "../client/runtime.ts";
import { byNode } from "../controllers/shared/indexes.ts";
import { isSimulated } from "../model/node-kinds.ts";
import type { HostNode } from "../node/host/index.ts";
import { simulatedNodeUsage, simulatedPodUsage } from "../node/simulated/usage.ts";

const MOST_WARNINGS = 3;

/** Asks whichever node it is. One that Berth does not run reports nothing. */
export function nodeUsage(current: () => { readonly runtime: Runtime; readonly host: HostNode | undefined }): UsageSource {
  return {
    async ofPods(asked, warnings) {
      const { runtime, host } = current();
      const known = runtime.informers.of(nodes);
      const hosted = asked.filter((pod) => pod.spec.nodeName === host?.name);
      const [measured] = await Promise.all([hosted.length > 0 ? host?.podUsage(hosted) : undefined, known.synced]);
      const faults: string[] = [];
      const reports = asked.map((pod): PodReport | undefined => {
        if (!isSimulated(known.get(pod.spec.nodeName ?? ""))) return measured?.get(pod.metadata.uid);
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
      const { runtime, host } = current();
      const known = runtime.informers.of(pods);
      await known.synced;
      const machine = asked.some((node) => node.metadata.name === host?.name) ? await host?.usage() : undefined;
      return asked.map((node) => {
        const { name } = node.metadata;
        if (isSimulated(node)) return simulatedNodeUsage(known.index(byNode).get(name).values(), runtime.clock.nowMs());
        return name === host?.name ? machine : undefined;
      });
    },
  };
}
