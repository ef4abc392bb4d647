import { audit, type Figures, harmonicMean, perSecond, range, round, type Trial, until } from "../fixtures.ts";

const GROUP = "bench.example.com";
const PIPELINES = `/apis/${GROUP}/v1/namespaces/bench/pipelines`;

const rules = (...texts: string[]): object => ({ "x-kubernetes-validations": texts.map((rule) => ({ rule })) });
const text = { type: "string", maxLength: 63 };
const count = { type: "integer", minimum: 0 };

const STAGE = {
  type: "object",
  required: ["name", "image"],
  properties: {
    name: { ...text, pattern: "^[a-z][a-z0-9-]*$" },
    image: { ...text, ...rules("self.matches('^[a-z./]+:[0-9]+$')", "!self.endsWith(':0')") },
    memory: { ...text, ...rules("isQuantity(self) && quantity(self).isLessThan(quantity('1Ti'))") },
    timeout: { ...text, default: "10m", ...rules("duration(self) <= duration('24h')") },
    retries: { ...count, default: 2 },
    after: { type: "array", maxItems: 8, items: text, "x-kubernetes-list-type": "set" },
  },
  ...rules("!has(self.after) || !(self.name in self.after)", "self.retries >= oldSelf.retries"),
};

const SPEC = {
  type: "object",
  properties: {
    owner: { ...text, ...rules("self == oldSelf") },
    minWorkers: count,
    maxWorkers: count,
    stages: {
      type: "array",
      maxItems: 16,
      items: STAGE,
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["name"],
    },
  },
  ...rules(
    "self.minWorkers <= self.maxWorkers",
    "self.stages.all(s, !has(s.after) || s.after.all(a, self.stages.exists(t, t.name == a)))",
  ),
};

const STATUS = { type: "object", properties: { done: { ...count, ...rules("self >= oldSelf") }, phase: text } };

const DEFINITION = {
  metadata: { name: `pipelines.${GROUP}` },
  spec: {
    group: GROUP,
    scope: "Namespaced",
    names: { kind: "Pipeline", plural: "pipelines" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", properties: { spec: SPEC, status: STATUS } } },
      },
    ],
  },
};

interface Pipeline {
  readonly spec: { readonly maxWorkers: number; readonly stages: readonly { readonly timeout: string }[] };
  readonly status: { readonly done: number };
}

/** Each verb on 2,000 custom resources under ten CEL rules. The rate is the harmonic mean of the six writes. */
export async function customWorkload({ api, scaled, pick }: Trial): Promise<Figures> {
  await api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", DEFINITION);
  const objects = scaled(2000).map((i) => {
    const stages = range(pick([2, 4, 8])).map((at) => ({
      name: `stage-${at}`,
      image: `example.com/step:${at + 1}`,
      memory: pick(["512Mi", "8Gi"]),
      after: at === 0 ? undefined : [`stage-${at - 1}`],
    }));
    const spec = { owner: `team-${i % 7}`, minWorkers: 1, maxWorkers: 4, stages };
    return { apiVersion: `${GROUP}/v1`, kind: "Pipeline", metadata: { name: `pipeline-${i}` }, spec };
  });
  // Kubernetes holds creates back for a definition's first five seconds, which is no part of its speed.
  await until(async () => {
    const startMs = performance.now();
    const [status] = await api.send("POST", `${PIPELINES}?dryRun=All`, objects[0]);
    return status === 201 && performance.now() - startMs < 1000;
  });
  let events = 0;
  await api.watch(PIPELINES, () => events++);
  type Sent = (typeof objects)[number];
  const pathOf = ({ metadata }: Sent): string => `${PIPELINES}/${metadata.name}`;
  const apply = (object: Sent): Promise<unknown> => {
    const body = { ...object, spec: { ...object.spec, maxWorkers: 8 } };
    return api.call("PATCH", `${pathOf(object)}?fieldManager=bench&force=true`, body, "application/apply-patch+yaml");
  };
  const refuse = async (object: Sent): Promise<void> => {
    const [status] = await api.send(
      "PATCH",
      pathOf(object),
      { spec: { owner: "other" } },
      "application/merge-patch+json",
    );
    audit(status === 422, `a change that breaks a rule got ${status}`);
  };
  const list = async (): Promise<void> => {
    const whole = (await api.list<Pipeline>(PIPELINES)).filter(
      ({ spec, status }) =>
        spec.maxWorkers === 8 && status.done === 1 && spec.stages.every(({ timeout }) => timeout === "10m"),
    );
    audit(whole.length === objects.length, `listed ${whole.length} of ${objects.length} objects as they were written`);
  };
  const figures = {
    create: await perSecond(objects, (object) => api.call("POST", PIPELINES, object)),
    patch: await perSecond(objects, (object) => api.patch(pathOf(object), { spec: { maxWorkers: 6 } })),
    apply: await perSecond(objects, apply),
    status: await perSecond(objects, (object) => api.patch(`${pathOf(object)}/status`, { status: { done: 1 } })),
    refuse: await perSecond(objects, refuse),
    list: round(objects.length * (await perSecond(range(4), list))),
    delete: await perSecond(objects, (object) => api.call("DELETE", pathOf(object))),
  };
  await until(() => events >= 5 * objects.length);
  const { list: _, ...writes } = figures;
  return { ...figures, rate: harmonicMean(Object.values(writes)) };
}
