import { expect, onTestFinished, test } from "vitest";
import { startRealCluster } from "../support/real-cluster.ts";
import { OPEN_TO_ALL, OPEN_TO_USERS, openAmong, routesOf } from "../support/routes.ts";
import { connect } from "./differential/http.ts";

test("Kubernetes leaves the same routes open as Berth", async () => {
  const cluster = await startRealCluster();
  onTestFinished(cluster.stop);
  const { send } = connect(cluster.kubeconfigPath);
  const routes = await routesOf(async (path) => (await send("GET", path)).body);
  const openTo = (identity) =>
    openAmong(
      routes,
      async (method, path, headers) => (await send(method, path, { headers: { ...headers, ...identity } })).code,
      [401, 403],
    );
  expect(await openTo({ authorization: undefined })).toEqual(OPEN_TO_ALL);
  expect(await openTo({ "impersonate-user": "nobody" })).toEqual(OPEN_TO_USERS);
});
