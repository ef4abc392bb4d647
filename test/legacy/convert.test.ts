import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseYaml, parseYamlDocuments, stringifyYaml } from "../../src/api/codec/yaml.ts";
import { upgradeDocument } from "../../src/api/legacy/manifest/index.ts";
import { convertText } from "../../src/cli/convert/text.ts";
import { testCluster } from "../support/cluster.ts";
import { oldKinds } from "../../src/api/legacy/kinds.ts";
import { labels, old, OLD, samples, securityPolicy, template, thirdParty } from "./manifests.ts";

const converted = (text: string) => convertText(text).pieces.join("");
const remarks = (text: string) => convertText(text).remarks.map(({ line, text }) => `${line}: ${text}`);
const objects = (manifest) => parseYamlDocuments(converted(stringifyYaml(JSON.parse(JSON.stringify(manifest)))));
const selector = { matchLabels: labels };

/** Lines that start with `-|` are in the input only, and with `+|` in the output only. */
function sides(diff: string) {
  const side = (drop: RegExp) =>
    diff
      .slice(1)
      .replace(drop, "")
      .replace(/^[-+ ]\|/gm, "");
  return [side(/^\+\|.*\n/gm), side(/^-\|.*\n/gm)];
}

const EDITS = {
  "keeps comments, quotes and other documents": `
 |# A header
 |kind:   ConfigMap   # odd spacing
 |apiVersion: v1
 |data: {on: yes, mode: 0644}
 |--- # the daemon
-|apiVersion: 'extensions/v1beta1'  # old
+|apiVersion: 'apps/v1'  # old
 |kind: DaemonSet
 |metadata:
 |    name: a
 |    labels: {a: b}
 |spec:
+|    selector:
+|      matchLabels:
+|        a: "yes"
+|    updateStrategy:
+|      type: OnDelete
 |    # the pods
 |    template:
 |        metadata: {labels: {a: "yes"}}
 |        spec:
 |            containers:
 |            -   name: a
 |                image: a
 |                args:
 |                - |
 |                  # not a comment
 |                  apiVersion: extensions/v1beta1
 |...
`,
  "keeps the comments of what it replaces": `
-|apiVersion: networking.k8s.io/v1beta1
+|apiVersion: networking.k8s.io/v1
 |kind: Ingress
 |metadata: {name: a}
 |spec:
-|  backend: # the default
+|  defaultBackend: # the default
-|    serviceName: a # its name
+|    # its name
+|    service:
+|      name: a
+|      port:
+|        name: http
 |    # and then
-|    servicePort: http # its port
+|    # its port
 |  rules:
 |  - http:
 |      paths:
 |      - pathType: Prefix
 |        path: /
-|        backend: {serviceName: b, servicePort: 80}
+|        backend:
+|          service:
+|            name: b
+|            port:
+|              number: 80
`,
  "fills a key that has no value": `
-|apiVersion: apps/v1beta1
+|apiVersion: apps/v1
 |kind: Deployment
 |metadata:
 |  name: a
 |  creationTimestamp: null
-|  labels:
+|  labels:
+|    a: b
 |spec:
 |  selector: {matchLabels: {a: b}}
+|  revisionHistoryLimit: 2
 |  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
`,
  "leaves the aliases of what it changes as they were": `
 |apiVersion: v1
 |kind: Pod
 |metadata:
 |  name: a
 |  annotations: &shared
 |    a: b
-|    pod.beta.kubernetes.io/hostname: h
-|  labels: *shared
+|  labels:
+|    a: b
+|    pod.beta.kubernetes.io/hostname: h
 |spec:
+|  hostname: h
 |  containers: [{name: a, image: a}]
`,
  "takes a bracket that closes at its key's indent": `
-|apiVersion: apps/v1beta2
+|apiVersion: apps/v1
 |kind: ReplicaSet
 |metadata: {name: a}
 |spec:
 |  selector: {matchLabels: {a: b}}
 |  template:
 |    metadata: {labels: {a: b}}
 |    spec:
 |      containers:
 |      - name: a
 |        image: a
 |        args: [
 |        "a",
 |        ]
`,
  "adds after a string that is indented less than its key": `
-|apiVersion: extensions/v1beta1
+|apiVersion: apps/v1
 |kind: ReplicaSet
 |metadata:
 |  annotations:
 |    a: "one
 |two"
 |  name: a
+|  labels:
+|    a: b
 |spec:
+|  selector:
+|    matchLabels:
+|      a: b
 |  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
`,
  "turns init containers, as they were usually written, into a field": `
 |apiVersion: v1
 |kind: Pod
 |metadata:
 |  name: a
 |  annotations:
+|    # the first
-|    pod.beta.kubernetes.io/init-containers: '[
-|        {"name": "i", "image": "i", "args": ["on", "a #b"]}
-|    ]' # the first
 |    a: b
 |  finalizers: [ # none
 |  ]
 |spec:
+|  initContainers:
+|  - name: i
+|    image: i
+|    args:
+|    - "on"
+|    - "a #b"
 |  containers: [{name: a, image: a}]
`,
  "writes JSON as the file does": `
 |{
-|\t"apiVersion": "extensions/v1beta1",
+|\t"apiVersion": "networking.k8s.io/v1",
 |\t"kind": "Ingress",
 |\t"metadata": { "name": "a" },
 |\t"spec": {
-|\t\t"backend": {
-|\t\t\t"servicePort": 80,
-|\t\t\t"serviceName": "a"
+|\t\t"defaultBackend": {
+|\t\t\t"service": {
+|\t\t\t\t"name": "a",
+|\t\t\t\t"port": {
+|\t\t\t\t\t"number": 80
+|\t\t\t\t}
+|\t\t\t}
 |\t\t}
 |\t}
 |}
`,
  "writes no defaults into a patch": `
-|apiVersion: extensions/v1beta1
+|apiVersion: apps/v1
 |kind: Deployment
 |metadata: {name: a}
 |spec: {replicas: 3}
`,
};

describe.each(Object.entries(EDITS))("%s", (_, diff) => {
  test.each(["\n", "\r\n", "\r"])("with lines that end in %j", (ending) => {
    const [input, output] = sides(diff).map((text) => text.replaceAll("\n", ending));
    expect(converted(input)).toBe(output);
    expect(convertText(output).changes).toEqual([]);
  });
});

const annotatedPod = (annotations, spec = {}) => old("ReplicaSet", { template: template(spec, { annotations }) });
const podSpec = (spec) => ({ spec: { template: { spec } } });
const level = (name) => ({ kind: "Namespace", metadata: { labels: { "pod-security.kubernetes.io/enforce": name } } });
const restricted = {
  runAsUser: { rule: "MustRunAsNonRoot" },
  allowPrivilegeEscalation: false,
  requiredDropCapabilities: ["ALL"],
};
const isolated = {
  apiVersion: "v1",
  kind: "Namespace",
  metadata: {
    name: "shop",
    annotations: { "net.beta.kubernetes.io/network-policy": '{"ingress":{"isolation":"DefaultDeny"}}' },
  },
};
const tolerations = [{ key: "a", operator: "Exists" }];

const MEANINGS = [
  [annotatedPod({}, { containers: [{ name: "a", image: "a", args: [null] }] }), { apiVersion: "apps/v1" }],
  [
    { ...old("StatefulSet", { template: template() }), apiVersion: "apps/v1beta1" },
    { spec: { selector, updateStrategy: { type: "OnDelete" } } },
  ],
  [
    old("Deployment", { template: template(), rollbackTo: { revision: 3 } }),
    { metadata: { annotations: { "deprecated.deployment.rollback.to": "3" } } },
  ],
  [
    old("Job", { selector: labels, template: template({ restartPolicy: "Never" }) }),
    { spec: { selector, manualSelector: true } },
  ],
  [
    old("Ingress", { backend: { serviceName: "a", servicePort: "80" } }),
    { spec: { defaultBackend: { service: { port: { number: 80 } } } } },
  ],
  [
    annotatedPod({
      "pod.alpha.kubernetes.io/init-containers": JSON.stringify([{ name: "i", image: "i" }]),
      "container.seccomp.security.alpha.kubernetes.io/i": "docker/default",
      "scheduler.alpha.kubernetes.io/tolerations": JSON.stringify(tolerations),
      "security.alpha.kubernetes.io/sysctls": "kernel.shm_rmid_forced=1",
    }),
    podSpec({
      initContainers: [{ name: "i", securityContext: { seccompProfile: { type: "RuntimeDefault" } } }],
      tolerations,
      securityContext: { sysctls: [{ name: "kernel.shm_rmid_forced", value: "1" }] },
    }),
  ],
  [
    {
      apiVersion: "autoscaling/v1",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: "a" },
      spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: OLD, kind: "Deployment", name: "a" } },
    },
    { apiVersion: "autoscaling/v1", spec: { scaleTargetRef: { apiVersion: "apps/v1" } } },
  ],
  [securityPolicy("a", { hostNetwork: true }), level("privileged")],
  [securityPolicy("a", restricted), level("baseline")],
  [
    securityPolicy("a", restricted, { "seccomp.security.alpha.kubernetes.io/allowedProfileNames": "runtime/default" }),
    level("restricted"),
  ],
  [
    thirdParty("cron-tab.stable.example.com", "v1"),
    { metadata: { name: "crontabs.stable.example.com" }, spec: { names: { kind: "CronTab" } } },
  ],
  [
    thirdParty("policy.x.k8s.io", "v1"),
    { metadata: { name: "policies.x.k8s.io", annotations: { "api-approved.kubernetes.io": expect.any(String) } } },
  ],
  [
    {
      apiVersion: OLD,
      kind: "ThirdPartyResourceData",
      metadata: { name: "a" },
      data: btoa('{"apiVersion":"a.example.com/v1","kind":"A","size":1}'),
    },
    { kind: "A", metadata: { name: "a" }, size: 1 },
  ],
  [
    isolated,
    { kind: "Namespace" },
    { kind: "NetworkPolicy", metadata: { namespace: "shop" }, spec: { podSelector: {} } },
  ],
  [
    { apiVersion: OLD, kind: "ReplicaSetList", items: [{ metadata: { name: "a" }, spec: { template: template() } }] },
    { kind: "List", items: [{ apiVersion: "apps/v1", kind: "ReplicaSet", spec: { selector } }] },
  ],
];

test.each(MEANINGS.map(([manifest, ...want]) => ({ kind: manifest.kind, manifest, want })))(
  "converts a $kind (%#)",
  ({ manifest, want }) => {
    expect(objects(manifest)).toMatchObject(want);
    expect(remarks(JSON.stringify(manifest)).filter((text) => text.includes("refuse it"))).toEqual([]);
  },
);

test.each(Object.keys(samples))("converted %s are stored as the old group stores them", async (plural) => {
  const { cluster } = await testCluster({ oldApi: true, controllers: "garbagecollector" });
  const { resource, view } = oldKinds.find((kind) => kind.resource.plural === plural);
  const { metadata, spec } = await cluster.create(view.storedAs, objects(samples[plural])[0], { dryRun: true });
  await cluster.create(resource, samples[plural]);
  const stored = await cluster.get(view.storedAs, metadata);
  expect([spec, metadata.labels]).toEqual([stored.spec, stored.metadata.labels]);
});

test("any mix of manifests, in any style, is edited in place to what it converts to, once", () => {
  const manifests = [...Object.values(samples), ...MEANINGS.map(([manifest]) => manifest)].map((m) =>
    JSON.parse(JSON.stringify(m)),
  );
  const shuffled = (value, next) =>
    Array.isArray(value)
      ? value.map((item) => shuffled(item, next))
      : value && typeof value === "object"
        ? Object.fromEntries(
            Object.entries(value)
              .map(([k, v]) => [k, shuffled(v, next), next()])
              .sort((a, b) => a[2] - b[2]),
          )
        : value;
  const commented = (text, next) =>
    text.replace(/\n/g, () => ["\n", ` # c${next()}.\n`, `\n# c${next()}.\n`, "\n\n"][next() % 4]);
  const styles = [
    stringifyYaml,
    (m, next) => commented(stringifyYaml(m), next),
    (m) => `${JSON.stringify(m, undefined, 4)}\n`,
    (m) => `${JSON.stringify(m)}\n`,
  ];
  const numbers = fc.noShrink(fc.noBias(fc.infiniteStream(fc.nat(), { noHistory: true })));
  const documents = fc.array(fc.tuple(fc.constantFrom(...manifests), fc.constantFrom(...styles), fc.boolean()), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(documents, numbers, (picks, stream) => {
    const next = () => stream.next().value;
    const given = picks.map(([manifest, , isListed]) =>
      shuffled(isListed ? { apiVersion: "v1", kind: "List", items: [manifest] } : manifest, next),
    );
    const input = given.map((manifest, i) => `---\n${picks[i][1](manifest, next)}`).join("");
    const output = converted(input);
    const comments = (text) => text.match(/# c\d+\./g)?.sort();
    expect(parseYamlDocuments(output)).toEqual(given.flatMap((manifest) => upgradeDocument(manifest).after));
    expect(comments(output)).toEqual(comments(input));
    expect(remarks(input).filter((text) => text.includes("afresh"))).toEqual([]);
    expect(converted(output)).toBe(output);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test("JSON stays one value, and a stream of values a stream", () => {
  expect(JSON.parse(converted(JSON.stringify(isolated, undefined, 2))).items).toHaveLength(2);
  const stream = converted(`${JSON.stringify(samples.ingresses)}\n{"kind": "Other"}\n`);
  expect(stream).toMatch(/^\{"apiVersion":"networking.k8s.io\/v1".*\n\{"kind": "Other"\}\n$/);
});

test("a document that cannot be edited in place is written afresh, with its comments", () => {
  const input = `apiVersion: ${OLD} # old\nkind: Ingress\n<<: {metadata: {name: a}}\nspec:\n  backend: {serviceName: &n a, servicePort: 1}\n  ingressClassName: *n\n`;
  expect(parseYaml(converted(input)).spec).toMatchObject({
    ingressClassName: "a",
    defaultBackend: { service: { name: "a" } },
  });
  expect([converted(input).includes("# old"), remarks(input)]).toEqual([true, [expect.stringContaining("afresh")]]);
});

test.each([
  [
    old("NetworkPolicy", { podSelector: {}, ingress: [{ from: [] }] }),
    "9: NetworkPolicy web: spec.ingress[0].from: is empty",
  ],
  [old("ReplicaSet", { replica: 1, template: template() }), "7: ReplicaSet web: spec.replica: is not a field"],
  [
    old("ReplicaSet", { replicas: -1, template: template() }),
    "7: ReplicaSet web: spec.replicas: Kubernetes will refuse it",
  ],
  [
    annotatedPod({ "pod.beta.kubernetes.io/hostname": "a" }, { hostname: "b" }),
    "11: ReplicaSet web: spec.template.metadata.annotations: pod.beta.kubernetes.io/hostname is dropped",
  ],
  [{ apiVersion: "batch/v1beta1", kind: "CronJob" }, "1: CronJob: batch/v1beta1 is no longer served"],
])("remarks on what does not carry over (%#)", (manifest, remark) => {
  expect(remarks(stringifyYaml(manifest))).toContainEqual(expect.stringContaining(remark));
});

test.each([
  ["a: b\nc:\u00A0d\n", 3, "no-break space"],
  ["a: b\n---\nc:\n  - d\n e: f\n", 5, "indentation"],
  [`a: b\r\n---\r\n${stringifyYaml(old("Deployment", { replicas: "two" }))}`, 9, "spec.replicas"],
  [stringifyYaml(annotatedPod({ "scheduler.alpha.kubernetes.io/affinity": "{" })), 11, "cannot be read"],
  [
    stringifyYaml({ apiVersion: "v1", kind: "List", items: [{}, thirdParty("a.b", "v1")] }),
    8,
    "items[1].metadata.name",
  ],
  ['{\n  "apiVersion": "v1",\n  "kind": "Pod"\n  "spec": {}\n}', 4, "comma"],
])("names the line of a fault (%#)", (text, line, cause) => {
  expect(() => convertText(text)).toThrow(expect.objectContaining({ line, message: expect.stringContaining(cause) }));
});

test("a manifest with any part missing or null is converted or refused, never a crash", () => {
  const paths = (value, above = []) =>
    value && typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[...above, key], ...paths(value[key], [...above, key])])
      : [];
  for (const manifest of [...Object.values(samples), ...MEANINGS.map(([first]) => first)].map((m) => JSON.stringify(m)))
    for (const path of paths(JSON.parse(manifest)))
      for (const value of [undefined, null, 1, []]) {
        const damaged = JSON.parse(manifest);
        path.slice(0, -1).reduce((holder, key) => holder[key], damaged)[path.at(-1)] = value;
        try {
          convertText(JSON.stringify(damaged));
        } catch (error) {
          expect(error, `${error.stack} ${JSON.stringify(damaged)}`).toHaveProperty("line");
        }
      }
});

test.each([
  { opening: "", line: 1 },
  { opening: "# a\n\n  # b\n", line: 4 },
  { opening: "a: 1\n--- # b\n\n", line: 4 },
  { opening: "%YAML 1.1\n---\n", line: 3 },
])("a change is placed at its object's first key, on line $line", ({ opening, line }) => {
  const text = `${opening}apiVersion: extensions/v1beta1\nkind: NetworkPolicy\nmetadata: {name: a}\nspec: {podSelector: {}}\n`;
  expect(convertText(text, true).changes.map((change) => change.line)).toEqual([line]);
});
