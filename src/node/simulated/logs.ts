import type { Stored } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { LogOptions } from "../../client/cluster.ts";
import { loggedContainer, noPreviousLog } from "../pod-status.ts";

/** One line, which says that nothing ran. */
export async function* readLogs(pod: Stored<Pod>, options: LogOptions): AsyncIterable<Uint8Array> {
  const container = loggedContainer(pod, options.container);
  if (options.previous) throw noPreviousLog(pod, container);
  if (options.tailLines === 0) return;
  const stamp = options.timestamps ? `${pod.status?.startTime ?? pod.metadata.creationTimestamp} ` : "";
  const line = `${stamp}This pod is simulated: node ${pod.spec.nodeName} runs nothing, so ${container} has no output.\n`;
  yield Buffer.from(line).subarray(0, options.limitBytes);
}
