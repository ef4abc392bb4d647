import { backoffMs } from "../../client/backoff.ts";

/** The kubelet's wait before it restarts a container, or pulls an image again. */
export const kubeletBackoffMs = (failures: number): number => backoffMs(failures, 300_000, 10_000);
