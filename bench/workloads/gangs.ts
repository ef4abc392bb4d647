import {
  audit,
  createNodes,
  type Figures,
  GPU,
  inParallel,
  PODS,
  podSpec,
  round,
  type Trial,
  until,
  watchBindings,
} from "../fixtures.ts";
import { createKueueQueue } from "../kueue.ts";

const JOBS = "/apis/batch/v1/namespaces/bench/jobs";
const WRAPPER_VERSION = "workload.codeflare.dev/v1beta1";

interface BenchJob {
  readonly metadata: { readonly name: string; readonly resourceVersion: string };
  readonly status: { readonly conditions?: readonly { type: string; status: string }[] };
}

function submit({ api, queue, schedulerName }: Trial, name: string, size: number): Promise<unknown> {
  const template = { metadata: { labels: { gang: name } }, spec: podSpec(schedulerName, { cpu: "1", [GPU]: "1" }) };
  const spec = { parallelism: size, completions: size, template };
  const job = { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec };
  if (queue !== "appwrapper") {
    const labels = { [queue === "kueue" ? "kueue.x-k8s.io/queue-name" : "berth.dev/queue"]: "default" };
    return api.call("POST", JOBS, { ...job, metadata: { name, labels }, spec: { ...spec, suspend: true } });
  }
  return api.call("POST", `/apis/${WRAPPER_VERSION}/namespaces/bench/appwrappers`, {
    apiVersion: WRAPPER_VERSION,
    kind: "AppWrapper",
    metadata: { name },
    spec: {
      schedulingSpec: { minAvailable: size },
      resources: { GenericItems: [{ completionstatus: "Complete", generictemplate: job }] },
    },
  });
}

/** By the API server's own count, whoever sent them. */
async function writesServed(api: Trial["api"]): Promise<number> {
  const [, metrics] = await api.send("GET", "/metrics");
  const counts = metrics.matchAll(
    /^apiserver_request_total\{.*verb="(?:POST|CREATE|PUT|UPDATE|PATCH|APPLY|DELETE)".* (\S+)$/gm,
  );
  return [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Four times more work than fits at once. A gang finishes as soon as all its pods are bound, and not before. */
export async function gangsWorkload(trial: Trial): Promise<Figures> {
  const { api, scaled, pick } = trial;
  await createNodes(api, scaled(50));
  if (trial.queue === "kueue") await createKueueQueue(api, scaled(50).length * 8);
  const gangs = new Map<string, { readonly size: number; readonly bound: string[] }>(
    scaled(400).map((i) => [`job-${i}`, { size: pick([1, 2, 4, 8]), bound: [] }]),
  );
  await watchBindings(api, ({ metadata }) => {
    const gang = gangs.get(metadata.labels.gang ?? "");
    if (gang === undefined || gang.bound.push(metadata.name) !== gang.size) return;
    for (const name of gang.bound)
      api.patch(`${PODS}/${name}/status`, { status: { phase: "Succeeded" } }).catch(api.fail);
  });
  const complete = new Set<string>();
  await api.watch<BenchJob>(JOBS, (_, { metadata, status }) => {
    if (status.conditions?.some((c) => c.type === "Complete" && c.status === "True")) complete.add(metadata.name);
  });
  const writesBefore = await writesServed(api);
  const startMs = performance.now();
  await inParallel([...gangs], ([name, { size }]) => submit(trial, name, size));
  await until(() => complete.size === gangs.size);
  const seconds = (performance.now() - startMs) / 1000;
  for (const [name, { size, bound }] of gangs)
    audit(bound.length === size, `${name} ran ${bound.length} of ${size} pods`);
  const writesPerJob = round(((await writesServed(api)) - writesBefore) / gangs.size);
  return { jobs: gangs.size, seconds: round(seconds), rate: round(gangs.size / seconds), writesPerJob };
}
