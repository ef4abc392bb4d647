import { connect } from "berth/client";
import { afterAll, beforeAll } from "vitest";
import { clientCases } from "../library/client-cases.ts";
import { type RealCluster, startRealCluster } from "../support/real-cluster.ts";

let cluster: RealCluster;
beforeAll(async () => void (cluster = await startRealCluster({})));
afterAll(() => cluster?.stop());

clientCases((options) => connect({ kubeconfigPath: cluster.kubeconfigPath, ...options }));
