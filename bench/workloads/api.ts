import {
  audit,
  type Figures,
  harmonicMean,
  perSecond,
  pod,
  PODS,
  podSpec,
  range,
  round,
  type Trial,
  until,
} from "../fixtures.ts";

/** Each verb on 3,000 pods that nobody schedules. The rate is the harmonic mean of the four writes. */
export async function apiWorkload({ api, scaled }: Trial): Promise<Figures> {
  const names = scaled(3000).map((i) => `pod-${i}`);
  const spec = podSpec("nobody", { cpu: "1", memory: "1Gi" });
  let events = 0;
  await api.watch(PODS, () => events++);
  const apply = (name: string): Promise<unknown> => {
    const body = { apiVersion: "v1", kind: "Pod", metadata: { name, labels: { owner: "bench" } } };
    return api.call("PATCH", `${PODS}/${name}?fieldManager=bench`, body, "application/apply-patch+yaml");
  };
  const list = async (): Promise<void> => {
    const items = await api.list(`${PODS}?labelSelector=step%3D2,owner%3Dbench`);
    audit(items.length === names.length, `listed ${items.length} of ${names.length} pods`);
  };
  const figures = {
    create: await perSecond(names, (name) => api.call("POST", PODS, pod(name, spec))),
    get: await perSecond(names, (name) => api.call("GET", `${PODS}/${name}`)),
    patch: await perSecond(names, (name) => api.patch(`${PODS}/${name}`, { metadata: { labels: { step: "2" } } })),
    apply: await perSecond(names, apply),
    list: round(names.length * (await perSecond(range(4), list))),
    delete: await perSecond(names, (name) => api.call("DELETE", `${PODS}/${name}`)),
  };
  const writes = [figures.create, figures.patch, figures.apply, figures.delete];
  await until(() => events >= writes.length * names.length);
  return { ...figures, rate: harmonicMean(writes) };
}
