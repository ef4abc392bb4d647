/** `berth`. */
export type { Client } from "../client/typed/client.ts";
export type { Manifests } from "./cluster/manifests.ts";
export { type ClusterClock, type ClusterOptions, startCluster, type TestCluster } from "./cluster/start.ts";
