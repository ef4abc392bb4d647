import { USAGE_ANNOTATION } from "../../api/berth/names.ts";
import { type DeclaredUsage, parseUsage } from "../../api/berth/usage.ts";
import { type NodeReport, type PodReport, totalLoad } from "../../api/metrics/report.ts";
import type { Pod } from "../../api/types/core-v1.ts";

/** A declared figure needs no time to measure, so an autoscaler can count a pod as soon as it is ready. */
const WINDOW_MS = 1000;

export const usageText = (pod: Pod | undefined): string | undefined => pod?.metadata.annotations?.[USAGE_ANNOTATION];

export function declaredUsage(pod: Pod): DeclaredUsage | undefined {
  const text = usageText(pod);
  return text === undefined ? undefined : parseUsage(text, pod.spec);
}

/** What the pod's annotation says, or why it says nothing. */
export function simulatedPodUsage(pod: Pod, atMs: number): PodReport | { readonly fault: string } {
  const usage = declaredUsage(pod) ?? { fault: `it is simulated and has no annotation ${USAGE_ANNOTATION}` };
  return "fault" in usage ? usage : { ...usage, atMs, windowMs: WINDOW_MS };
}

/** The sum over the node's running pods. */
export function simulatedNodeUsage(pods: Iterable<Pod>, atMs: number): NodeReport {
  const loads = [...pods].flatMap((pod) => {
    const usage = pod.status?.phase === "Running" ? declaredUsage(pod) : undefined;
    return usage && "containers" in usage ? [...usage.containers.values()] : [];
  });
  return { ...totalLoad(loads), atMs, windowMs: WINDOW_MS };
}
