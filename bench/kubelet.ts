import type { Client } from "./client.ts";
import { audit, PODS, type Trial, WIDTH } from "./fixtures.ts";

export const DEPLOYMENTS = "/apis/apps/v1/namespaces/bench/deployments";

interface SeenPod {
  readonly metadata: { readonly name: string; readonly resourceVersion: string; readonly deletionTimestamp?: string };
  readonly spec: { readonly nodeName?: string; readonly containers: [{ readonly image: string }] };
  readonly status: { readonly phase: string };
}

export interface Census {
  /** Of each pod that exists. */
  readonly images: Map<string, string>;
  /** Ready, and not being deleted. */
  readonly serving: Set<string>;
  created: number;
  fewestServing: number;
}

export function deploymentOf({ schedulerName, pick }: Trial, name: string, replicas: number): object {
  const labels = { app: name };
  const requests = { cpu: pick(["100m", "250m"]), memory: pick(["128Mi", "1Gi"]) };
  const containers = [{ name: "main", image: "example.com/app:1", resources: { requests } }];
  const template = { metadata: { labels }, spec: { schedulerName, containers } };
  return { metadata: { name }, spec: { replicas, selector: { matchLabels: labels }, template } };
}

/** Does for every node what its kubelet would: a bound pod is ready at once, and a deleted one ends at once. */
export async function playKubelet(api: Client): Promise<Census> {
  const census: Census = { images: new Map(), serving: new Set(), created: 0, fewestServing: 0 };
  const chores = new Set<() => Promise<[status: number, text: string]>>();
  let lanes = 0;
  const work = async (): Promise<void> => {
    for (const chore of chores) {
      chores.delete(chore);
      const [status, text] = await chore();
      audit(status < 300 || status === 404, `a kubelet's write got ${status} ${text}`);
    }
    lanes--;
  };
  const once = (done: Set<string>, name: string, chore: () => Promise<[number, string]>): void => {
    if (done.has(name)) return;
    done.add(name);
    chores.add(chore);
    if (lanes === WIDTH) return;
    lanes++;
    work().catch(api.fail);
  };
  const [started, ended] = [new Set<string>(), new Set<string>()];
  const ready = { status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] } };
  await api.watch<SeenPod>(PODS, (type, { metadata: { name, deletionTimestamp }, spec, status }) => {
    const path = `${PODS}/${name}`;
    if (type === "ADDED") census.created++;
    if (type === "DELETED" || deletionTimestamp) census.serving.delete(name);
    else if (status.phase === "Running") census.serving.add(name);
    census.fewestServing = Math.min(census.fewestServing, census.serving.size);
    if (type === "DELETED") {
      // A generated name may come up again.
      for (const names of [census.images, started, ended]) names.delete(name);
      return;
    }
    census.images.set(name, spec.containers[0].image);
    if (deletionTimestamp) once(ended, name, () => api.send("DELETE", `${path}?gracePeriodSeconds=0`));
    else if (spec.nodeName)
      once(started, name, () => api.send("PATCH", `${path}/status`, ready, "application/strategic-merge-patch+json"));
  });
  return census;
}
