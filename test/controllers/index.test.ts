import { expect, test } from "vitest";
import {
  daemonSets,
  deployments,
  jobs,
  resourceQuotas,
  secrets,
  serviceAccounts,
  services,
  statefulSets,
} from "../../src/api/resources.ts";
import { controllers, selectControllers } from "../../src/controllers/index.ts";
import { job } from "./stories/job.ts";
import { berthWorld } from "./support/berth.ts";
import { workload } from "./support/world.ts";

const ALL = Object.keys(controllers);

test.for([
  { list: "*", want: ALL },
  { list: "-job, *", want: ALL.filter((name) => name !== "job") },
  { list: "namespace,job", want: ["job", "namespace"] },
  { list: "-job", want: [] },
  { list: "", want: [] },
])("the list $list selects its controllers", ({ list, want }) => {
  expect(selectControllers(list, controllers)).toEqual(want.map((name) => controllers[name]));
});

test.for(["jobs", "*,-constructor"])("the list %s is refused with the choices", (list) => {
  expect(() => selectControllers(list, controllers)).toThrow(
    /there is no controller "\w+"; choose from \*, clusterrole-aggregation, /,
  );
});

test("settled workloads cost no requests, however long they run", async () => {
  const { plane, world } = await berthWorld();
  await world.open();
  await world.create(resourceQuotas, { metadata: { name: "all" }, spec: { hard: { pods: "9" } } });
  await world.create(services, {
    metadata: { name: "web" },
    spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
  });
  for (const resource of [deployments, statefulSets, daemonSets])
    await world.create(resource, workload({}, resource.plural));
  await world.create(jobs, job());
  await world.converge();
  await world.pass(7_200_000);
  const begin = plane.runtime.activity.begin.bind(plane.runtime.activity);
  let wakings = 0;
  plane.runtime.activity.begin = () => (wakings++, begin());
  await world.pass(86_400_000);
  expect(wakings).toBe(0);
});

test("a token Secret is filled in, and goes with its account", async () => {
  const { plane, world } = await berthWorld({ controllers: "" });
  const signSecretToken = async (account, secret) => `${account.metadata.name} by ${secret.metadata.name}`;
  controllers["serviceaccount-token"](plane.runtime, { rootCa: "pem", signSecretToken });
  await world.open();
  await world.create(serviceAccounts, { metadata: { name: "robot" } });
  const annotations = { "kubernetes.io/service-account.name": "robot" };
  await world.create(secrets, { metadata: { name: "key", annotations }, type: "kubernetes.io/service-account-token" });
  expect((await world.get(secrets, "key")).data).toEqual({
    "ca.crt": btoa("pem"),
    namespace: btoa("story"),
    token: btoa("robot by key"),
  });
  await world.delete(serviceAccounts, "robot");
  expect(await world.names(secrets)).toEqual([]);
});
