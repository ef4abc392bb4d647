import { besideBystander } from "../bystander.ts";
import { audit, createNodes, type Figures, inParallel, round, secondsOf, type Trial, until } from "../fixtures.ts";
import { deploymentOf, DEPLOYMENTS, playKubelet } from "../kubelet.ts";

const NAMESPACE = "/api/v1/namespaces/bench";
const REPLICAS = 20;

/** A namespace goes, with 100 Deployments, their 2,000 running pods and Services, and 6,000 ConfigMaps and Secrets. */
export async function namespaceWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick } = trial;
  await createNodes(api, scaled(50));
  const census = await playKubelet(api);
  const apps = scaled(100).map((i) => `app-${i}`);
  const settings = scaled(6000).map((i) => ({ name: `settings-${i}`, plural: pick(["configmaps", "secrets"]) }));
  await inParallel(apps, async (name) => {
    await api.call("POST", DEPLOYMENTS, deploymentOf(trial, name, REPLICAS));
    const spec = { selector: { app: name }, ports: [{ port: 80 }] };
    await api.call("POST", `${NAMESPACE}/services`, { metadata: { name }, spec });
  });
  await inParallel(settings, ({ name, plural }) =>
    api.call("POST", `${NAMESPACE}/${plural}`, { metadata: { name }, data: { value: btoa(name.repeat(20)) } }),
  );
  await until(() => census.serving.size === apps.length * REPLICAS);
  let isGone = false;
  await api.watch("/api/v1/namespaces", (type) => (isGone ||= type === "DELETED"));
  let seconds = 0;
  const waits = await besideBystander(api, async () => {
    seconds = await secondsOf(() => api.call("DELETE", NAMESPACE).then(() => until(() => isGone)));
  });
  const core = ["pods", "services", "configmaps", "secrets"].map((plural) => `${NAMESPACE}/${plural}`);
  for (const path of [...core, DEPLOYMENTS, "/apis/apps/v1/namespaces/bench/replicasets"])
    audit((await api.list(path)).length === 0, `${path} outlived its namespace`);
  // Each application is also a Deployment, a ReplicaSet and a Service.
  const objects = apps.length * (REPLICAS + 3) + settings.length;
  return { objects, seconds, rate: round(objects / seconds), ...waits };
}
