/** The plugins that fill in and limit pods, nodes and claims. */
import * as r from "../../../../src/api/resources.ts";
import { DRY, dryRunGives, withClusterObjects, WORDS } from "../admission-support.ts";
import { configMap, pod, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";

const main = (more = {}, name = "main") => ({ name, image: "web:1", ...more });
const sized = (requests, limits?) => ({ containers: [main({ resources: { requests, limits } })] });
const claim = (name, storage, spec = {}, metadata = {}) => ({
  metadata: { name, ...metadata },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } }, ...spec },
});

async function tryPods(api: Api, specs: object[], metadata = {}) {
  for (const spec of specs)
    await api.post(api.path(r.pods) + DRY, pod("p", spec, metadata), { ...WORDS, label: JSON.stringify(spec) });
}

const serviceAccounts: Scenario = {
  name: "admission: service accounts",
  async run(api) {
    const strict = { "kubernetes.io/enforce-mountable-secrets": "true" };
    for (const account of [
      { metadata: { name: "quiet" }, automountServiceAccountToken: false, imagePullSecrets: [{ name: "pull" }] },
      { metadata: { name: "strict", annotations: strict }, secrets: [{ name: "listed" }] },
    ])
      await api.post(api.path(r.serviceAccounts), account, UNCHECKED);
    const own = { name: "own", mountPath: "/var/run/secrets/kubernetes.io/serviceaccount" };
    const secretVolume = (secretName) => ({ volumes: [{ name: "s", secret: { secretName } }] });
    const secretEnv = { env: [{ name: "A", valueFrom: { secretKeyRef: { name: "other", key: "k" } } }] };
    await tryPods(api, [
      {},
      { serviceAccountName: "absent" },
      { serviceAccount: "quiet" },
      { serviceAccountName: "quiet", automountServiceAccountToken: true, imagePullSecrets: [{ name: "mine" }] },
      { automountServiceAccountToken: false },
      { volumes: [{ name: "own" }], containers: [main({ volumeMounts: [own] })] },
      { volumes: [{ name: "own" }], containers: [main({ volumeMounts: [own] })], initContainers: [main({}, "init")] },
      { volumes: [{ name: "kube-api-access-mine" }] },
      ...[
        secretVolume("listed"),
        secretVolume("other"),
        { containers: [main(secretEnv)] },
        { initContainers: [main({ envFrom: [{ secretRef: { name: "other" } }] }, "init")] },
        { imagePullSecrets: [{ name: "other" }] },
      ].map((spec) => ({ ...spec, serviceAccountName: "strict" })),
    ]);
    const token = { volumes: [{ name: "t", projected: { sources: [{ serviceAccountToken: { path: "t" } }] } }] };
    await tryPods(
      api,
      [{}, { serviceAccountName: "default" }, secretVolume("a"), token].map((spec) => ({ ...spec, nodeName: "n" })),
      { annotations: { "kubernetes.io/config.mirror": "x" } },
    );
    await api.delete(api.path(r.serviceAccounts, "default"), undefined, UNCHECKED);
    await dryRunGives(api, r.pods, pod("p"), ({ code }) => code === 403);
    await api.post(api.path(r.pods), pod(undefined, {}, { generateName: "late-" }), WORDS);
    await Promise.all([
      api.post(api.path(r.pods), pod("waits")),
      api.post(api.path(r.serviceAccounts), { metadata: { name: "default" } }, UNCHECKED),
    ]);
  },
};

const tolerations: Scenario = {
  name: "admission: tolerations",
  async run(api) {
    const notReady = "node.kubernetes.io/not-ready";
    const given = [
      { operator: "Exists" },
      { operator: "Exists", effect: "NoSchedule" },
      { key: notReady, operator: "Exists" },
      { key: notReady, operator: "Exists", effect: "NoExecute", tolerationSeconds: 5 },
    ];
    await tryPods(
      api,
      given.map((toleration) => ({ tolerations: [toleration] })),
    );
    const { body } = await api.post(api.path(r.pods), pod("p"));
    const spec = { ...body.spec, tolerations: undefined, priority: undefined, preemptionPolicy: undefined };
    await api.put(api.path(r.pods, "p"), { ...body, spec }, { label: "an update that leaves out what was added" });
    for (const taints of [
      undefined,
      [{ key: notReady, effect: "NoSchedule" }],
      [{ key: notReady, effect: "NoExecute" }],
    ])
      await api.post(api.path(r.nodes) + DRY, { metadata: { name: api.namespace }, spec: { taints } });
  },
};

const priority = withClusterObjects("admission: priority", async (api, add) => {
  const name = api.namespace;
  await add(r.priorityClasses, { metadata: { name }, value: 7, preemptionPolicy: "Never" });
  await dryRunGives(api, r.pods, pod("p", { priorityClassName: name }), ({ code }) => code === 201);
  await tryPods(api, [
    { priorityClassName: name },
    { priorityClassName: name, priority: 7 },
    { priorityClassName: name, priority: 8 },
    { priorityClassName: name, preemptionPolicy: "PreemptLowerPriority" },
    { priorityClassName: "absent" },
    { priorityClassName: "system-node-critical" },
    { priorityClassName: "system-cluster-critical" },
    { priority: 1 },
    { preemptionPolicy: "Never" },
  ]);
  await api.delete(api.path(r.priorityClasses, "system-node-critical") + DRY, undefined, WORDS);
  await add(r.priorityClasses, { metadata: { name: `${name}-usual` }, value: 3, globalDefault: true });
  await dryRunGives(api, r.pods, pod("p"), ({ body }) => body.spec.priority === 3);
  await tryPods(api, [{}, { priority: 0 }]);
  await api.post(
    api.path(r.priorityClasses) + DRY,
    { metadata: { name: "second" }, value: 1, globalDefault: true },
    WORDS,
  );
  await api.patch("merge", api.path(r.priorityClasses, name), { globalDefault: true }, WORDS);
  await api.patch("merge", api.path(r.priorityClasses, `${name}-usual`), { description: "still the default" });
});

const runtimeClasses = withClusterObjects("admission: runtime classes", async (api, add) => {
  const [plain, full] = ["plain", "full"].map((name) => `${api.namespace}-${name}`);
  const scheduling = { nodeSelector: { a: "1" }, tolerations: [{ key: "t", value: "v", effect: "NoSchedule" }] };
  await add(r.runtimeClasses, { metadata: { name: plain }, handler: "h" });
  await add(r.runtimeClasses, {
    metadata: { name: full },
    handler: "h",
    overhead: { podFixed: { cpu: "250m" } },
    scheduling,
  });
  await tryPods(api, [
    { runtimeClassName: "absent" },
    { runtimeClassName: plain },
    { runtimeClassName: plain, overhead: { cpu: "1" } },
    { overhead: { cpu: "1" } },
    ...[
      {},
      { overhead: { cpu: "0.25" } },
      { overhead: { cpu: "1" } },
      { nodeSelector: { a: "1", b: "2" } },
      { nodeSelector: { a: "2" } },
      { tolerations: [{ key: "t", operator: "Exists" }] },
      { tolerations: scheduling.tolerations },
      { tolerations: [{ operator: "Exists" }, { key: "u", operator: "Exists" }] },
    ].map((spec) => ({ ...spec, runtimeClassName: full })),
  ]);
});

const limitRanges: Scenario = {
  name: "admission: limit ranges",
  async run(api) {
    const limits = [
      {
        type: "Container",
        min: { cpu: "100m" },
        max: { cpu: "2", memory: "1Gi" },
        default: { cpu: "500m" },
        defaultRequest: { cpu: "250m" },
        maxLimitRequestRatio: { cpu: "4" },
      },
      { type: "Pod", max: { cpu: "3" }, min: { "ephemeral-storage": "1Mi" } },
      { type: "PersistentVolumeClaim", min: { storage: "1Gi" }, max: { storage: "2Gi" } },
    ];
    await api.post(api.path(r.limitRanges), { metadata: { name: "limits" }, spec: { limits } }, UNCHECKED);
    await dryRunGives(api, r.pods, pod("p"), ({ code }) => code === 403);
    const disk = { "ephemeral-storage": "1Mi" };
    const big = { resources: { limits: { cpu: "2", ...disk } } };
    await tryPods(api, [
      {},
      sized(disk),
      sized({ ...disk, cpu: "1" }),
      sized({ ...disk, cpu: "50m" }, { cpu: "100m" }),
      sized({ ...disk, cpu: "0" }),
      sized({ ...disk, cpu: "300m" }, { cpu: "1300m" }),
      sized({ ...disk, cpu: "300m" }, { cpu: "1200m" }),
      sized(disk, { memory: "2Gi" }),
      { containers: [main(big), main(big, "second")] },
      { containers: [main(big)], initContainers: [main({}, "init")] },
      { containers: [main(big)], initContainers: [main({ ...big, restartPolicy: "Always" }, "init")] },
    ]);
    await api.post(api.path(r.pods), pod("p", sized(disk)));
    for (const cpu of ["3", "600m"])
      await api.patch("strategic", api.path(r.pods, "p/resize"), { spec: sized(undefined, { cpu }) }, WORDS);
    for (const size of ["1Mi", "1Gi", "3Gi"])
      await api.post(api.path(r.persistentVolumeClaims) + DRY, claim("c", size), WORDS);
  },
};

/** No controller runs, so this does what it would. */
async function setQuota(api: Api, name: string, spec) {
  await api.post(api.path(r.resourceQuotas), { metadata: { name }, spec }, UNCHECKED);
  const used = Object.fromEntries(Object.keys(spec.hard).map((entry) => [entry, "0"]));
  await api.patch(
    "merge",
    api.path(r.resourceQuotas, `${name}/status`),
    { status: { hard: spec.hard, used } },
    UNCHECKED,
  );
}
const isRefused = ({ code }) => code === 403;

const quota: Scenario = {
  name: "admission: quota",
  async run(api) {
    const hard = {
      pods: "2",
      cpu: "1",
      "limits.memory": "1Gi",
      "requests.example.com/gpu": "1",
      "count/configmaps": "3",
      "services.nodeports": "1",
      "requests.storage": "2Gi",
      "fast.storageclass.storage.k8s.io/persistentvolumeclaims": "0",
    };
    await setQuota(api, "q", { hard });
    await dryRunGives(api, r.pods, pod("p"), isRefused);
    const fits = sized({ cpu: "400m" }, { memory: "256Mi" });
    await tryPods(api, [
      { containers: [main(), main({ resources: { requests: { cpu: "1" } } }, "second")] },
      sized({ cpu: "2" }, { memory: "2Gi" }),
      sized({ cpu: "1" }, { memory: "1Gi", "example.com/gpu": "2" }),
      { resources: { limits: { cpu: "1", memory: "1Gi" } } },
      fits,
      fits,
      fits,
    ]);
    for (const name of ["a", "b", "c", "a"]) await api.post(api.path(r.pods), pod(name, fits), WORDS);
    for (const cpu of ["700m", "600m"])
      await api.patch("strategic", api.path(r.pods, "a/resize"), { spec: sized({ cpu }) }, WORDS);
    const service = (...ports) => ({
      spec: { type: "NodePort", ports: ports.map((port) => ({ name: `p${port}`, port })) },
    });
    await api.post(api.path(r.services), { metadata: { name: "s" }, ...service(80) }, WORDS);
    await api.patch("strategic", api.path(r.services, "s"), service(81), WORDS);
    for (const object of [claim("a", "3Gi"), claim("a", "1Gi", { storageClassName: "fast" }), claim("a", "1Gi")])
      await api.post(api.path(r.persistentVolumeClaims), object, WORDS);
    const racing = await Promise.all(
      Array.from({ length: 8 }, (_, i) => api.post(api.path(r.configMaps), configMap(`c${i}`), UNCHECKED)),
    );
    await api.get(api.path(r.configMaps), {
      pick: ({ items }) => [items.length, racing.filter(({ code }) => code === 201).length],
    });
    await api.get(api.path(r.resourceQuotas, "q"), { pick: ({ status }) => status });
  },
};

const quotaScopes: Scenario = {
  name: "admission: quota scopes",
  async run(api) {
    const hard = { pods: "0" };
    const selecting = (scopeName, operator, values?) => ({
      scopeSelector: { matchExpressions: [{ scopeName, operator, values }] },
    });
    await setQuota(api, "timed", { hard, scopes: ["Terminating", "BestEffort"] });
    await setQuota(api, "critical", { hard, ...selecting("PriorityClass", "In", ["system-node-critical"]) });
    await setQuota(api, "reaching", { hard, ...selecting("CrossNamespacePodAffinity", "Exists") });
    const term = { topologyKey: "zone", namespaces: ["other"] };
    const reaching = { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
    await dryRunGives(api, r.pods, pod("p", reaching), isRefused);
    await tryPods(api, [
      { activeDeadlineSeconds: 5 },
      { activeDeadlineSeconds: 5, ...sized({ cpu: "1" }) },
      { priorityClassName: "system-node-critical" },
      { priorityClassName: "system-cluster-critical" },
      reaching,
    ]);
    await api.post(api.path(r.pods), pod("p"));
    await api.patch("merge", api.path(r.pods, "p"), { spec: { activeDeadlineSeconds: 5 } }, WORDS);
  },
};

const classes = withClusterObjects("admission: default classes and claim growth", async (api, add) => {
  const { namespace: name } = api;
  const claims = r.persistentVolumeClaims;
  const marked = (group) => ({ name, annotations: { [`${group}.kubernetes.io/is-default-class`]: "true" } });
  await add(r.storageClasses, { metadata: { name: `${name}-fixed` }, provisioner: "example.com/p" });
  await add(r.storageClasses, {
    metadata: marked("storageclass"),
    provisioner: "example.com/p",
    allowVolumeExpansion: true,
  });
  await add(r.ingressClasses, { metadata: marked("ingressclass"), spec: { controller: "example.com/c" } });
  const ingress = (spec = {}, annotations?) => ({
    metadata: { name: "i", annotations },
    spec: { defaultBackend: { service: { name: "s", port: { number: 80 } } }, ...spec },
  });
  await dryRunGives(api, claims, claim("c", "1Gi"), ({ body }) => body.spec.storageClassName);
  await dryRunGives(api, r.ingresses, ingress(), ({ body }) => body.spec.ingressClassName);
  for (const object of [
    ingress(),
    ingress({ ingressClassName: "x" }),
    ingress({}, { "kubernetes.io/ingress.class": "x" }),
  ])
    await api.post(api.path(r.ingresses) + DRY, object);
  const older = { annotations: { "volume.beta.kubernetes.io/storage-class": "x" } };
  for (const object of [
    claim("a", "1Gi"),
    claim("b", "1Gi", { storageClassName: "" }),
    claim("c", "1Gi", {}, older),
    claim("d", "1Gi", { storageClassName: `${name}-fixed` }),
  ]) {
    const path = api.path(claims, object.metadata.name);
    const grow = () => api.patch("merge", path, { spec: { resources: { requests: { storage: "2Gi" } } } });
    await api.post(api.path(claims), object);
    await grow();
    await api.patch("merge", `${path}/status`, { status: { phase: "Bound" } }, UNCHECKED);
    await grow();
  }
});

export const scenarios = [
  serviceAccounts,
  tolerations,
  priority,
  runtimeClasses,
  limitRanges,
  quota,
  quotaScopes,
  classes,
];
