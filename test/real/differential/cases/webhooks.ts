import * as r from "../../../../src/api/resources.ts";
import { patchOf, serveWebhooks } from "../../../support/webhooks.ts";
import { DRY, dryRunGives, note, WARNINGS, withClusterObjects, WORDS } from "../admission-support.ts";
import { configMap, deployment, pod, secret, UNCHECKED } from "../objects.ts";
import type { Api } from "../scenario.ts";

const AS_USER = { headers: { "impersonate-user": "user", "impersonate-group": "system:masters" } };

/** `hooksOf` gives the mutating and the validating ones, which see only the scenario's namespace. */
function withWebhooks(name: string, answers, hooksOf, run: (api: Api, calls) => Promise<void>) {
  return withClusterObjects(`webhooks: ${name}`, async (api, add) => {
    const server = await serveWebhooks({ ...answers, ready: () => ({ warnings: ["ready"] }) });
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": api.namespace } };
    const hook = (hookName, rule, more) => server.hook(hookName, rule, { namespaceSelector, ...more });
    const { mutating = [], validating = [] } = hooksOf(hook);
    const [metadata, ready] = [{ name: api.namespace }, hook("ready", { resources: ["secrets"] }, {})];
    try {
      await add(r.mutatingWebhookConfigurations, { metadata, webhooks: [...mutating, ready] });
      await add(r.validatingWebhookConfigurations, { metadata, webhooks: [...validating, ready] });
      await dryRunGives(api, r.secrets, secret("probe"), () => server.calls.splice(0).length === 2);
      await run(api, server.calls);
    } finally {
      server.close();
    }
  });
}

const requests = withWebhooks(
  "what they are sent",
  { see: () => ({}) },
  (hook) => {
    const resources = ["pods", "pods/*", "namespaces", "deployments/scale", "events"];
    const hooks = [
      hook("see", { apiGroups: ["", "apps"], resources }, {}),
      {
        ...hook("see", { apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"] }),
        name: "v1.example.com",
      },
    ];
    return { mutating: hooks, validating: hooks };
  },
  async (api, calls) => {
    const send = async (method, path, body, type?) => {
      const label = `${method} ${path}`;
      await api.send(method, path, { body, type, ...AS_USER, label });
      note(
        api,
        `seen of ${label}`,
        calls.splice(0).map(({ request }) => request),
      );
    };
    const merge = "application/merge-patch+json";
    await send("POST", api.path(r.pods) + DRY, pod("p"));
    await send("POST", `${api.path(r.pods)}?fieldManager=me&fieldValidation=Strict`, pod("p"));
    await send("PATCH", api.path(r.pods, "p"), { metadata: { labels: { a: "1" } } }, merge);
    await send("POST", api.path(r.pods, "p/binding"), { metadata: { name: "p" }, target: { name: "n" } });
    await send("PATCH", api.path(r.pods, "p/status"), { status: { message: "m" } }, merge);
    await send("DELETE", api.path(r.pods, "p"), { gracePeriodSeconds: 0 });
    await send("POST", api.path(r.deployments), deployment("d"));
    await send("PATCH", api.path(r.deployments, "d/scale"), { spec: { replicas: 2 } }, merge);
    await send("PATCH", api.path(r.namespaces, api.namespace), { metadata: { labels: { a: "1" } } }, merge);
    const scaler = { scaleTargetRef: { kind: "Deployment", name: "d", apiVersion: "apps/v1" }, maxReplicas: 2 };
    await send("POST", api.path(r.horizontalPodAutoscalers), { metadata: { name: "h" }, spec: scaler });
  },
);

const ANSWERS = {
  allow: { warnings: ["one", "two"] },
  bare: { allowed: false },
  message: { allowed: false, status: { message: "no", code: 403, reason: "Forbidden" }, warnings: ["said"] },
  reason: { allowed: false, status: { reason: "Because", code: 200 } },
  uid: { uid: "other" },
  patch: patchOf({ op: "add", path: "/data/b", value: "2" }, { op: "add", path: "/stray", value: 1 }),
  "patch-without-type": { patch: btoa("[]") },
  "patch-not-json": { patchType: "JSONPatch", patch: btoa("{") },
  "patch-misses": patchOf({ op: "remove", path: "/absent" }),
  "patch-wrong-type": patchOf({ op: "add", path: "/data", value: 1 }),
  "patch-invalid": patchOf({ op: "add", path: "/data/a b", value: "1" }),
  "patch-renames": patchOf({ op: "add", path: "/metadata/name", value: "renamed" }),
  silent: undefined,
};

const answers = ["mutating", "validating"].map((phase) =>
  withWebhooks(
    `what ${phase} ones answer`,
    { answer: ({ name }) => ANSWERS[name] },
    (hook) => ({
      [phase]: ["Fail", "Ignore"].map((failurePolicy) => ({
        ...hook("answer", { resources: ["configmaps"] }, { failurePolicy, timeoutSeconds: 1 }),
        name: `${failurePolicy.toLowerCase()}.example.com`,
        objectSelector: { matchLabels: { failurePolicy } },
      })),
    }),
    async (api) => {
      for (const failurePolicy of ["Fail", "Ignore", "unmatched"]) {
        for (const name of Object.keys(ANSWERS)) {
          const step = {
            label: `${name} with ${failurePolicy}`,
            message: ["bare", "message", "reason"].includes(name),
          };
          await api.post(
            api.path(r.configMaps) + DRY,
            configMap(name, { a: "1" }, { labels: { failurePolicy } }),
            step,
          );
        }
      }
      await api.post(api.path(r.configMaps), configMap("allow", {}, { labels: { failurePolicy: "Fail" } }), WARNINGS);
      await api.post(api.path(r.configMaps), configMap("bare"), UNCHECKED);
      await api.patch(
        "merge",
        api.path(r.configMaps, "bare"),
        { metadata: { labels: { failurePolicy: "Fail" } } },
        WORDS,
      );
    },
  ),
);

const addContainer =
  (name) =>
  ({ object }) =>
    object.spec.containers.some((container) => container.name === name)
      ? {}
      : patchOf({ op: "add", path: "/spec/containers/-", value: { name, image: "side:1" } });

const reinvocation = withWebhooks(
  "reinvocation",
  { again: addContainer("first"), once: addContainer("second"), last: () => ({}) },
  (hook) => {
    const rule = { operations: ["CREATE"], resources: ["pods"] };
    const ifNeeded = { reinvocationPolicy: "IfNeeded" };
    return { mutating: [hook("again", rule, ifNeeded), hook("once", rule), hook("last", rule, ifNeeded)] };
  },
  async (api, calls) => {
    for (const names of [["main"], ["second"], ["first", "second"]]) {
      for (const automountServiceAccountToken of [true, false]) {
        const containers = names.map((name) => ({ name, image: "i" }));
        await api.post(api.path(r.pods) + DRY, pod("p", { containers, automountServiceAccountToken }));
        note(
          api,
          `calls for ${names.join()} ${automountServiceAccountToken}`,
          calls.splice(0).map(({ name }) => name),
        );
      }
    }
  },
);

const CONDITIONS = [
  ["object.data.a == '1'"],
  ["object.data.a == '2'"],
  ["object.data.absent == '1'"],
  ["object.data.absent == '1'", "false"],
  ["request.operation == 'CREATE' && oldObject == null && request.dryRun && request.resource.resource == 'configmaps'"],
  ["authorizer.group('').resource('pods').namespace('x').check('get').allowed()"],
  ["authorizer.serviceAccount('x', 'y').path('/metrics').check('get').allowed()"],
  ["authorizer.requestResource.check('delete').allowed()"],
];
const conditionsOf = (expressions) => expressions.map((expression, i) => ({ name: `c${i}`, expression }));

const matching = withWebhooks(
  "matching",
  { deny: () => ({ allowed: false }) },
  (hook) => {
    const variants = [
      ...CONDITIONS.map((expressions) => [{}, { matchConditions: conditionsOf(expressions) }]),
      [{}, { matchConditions: conditionsOf(CONDITIONS[2]), failurePolicy: "Ignore" }],
      [{ scope: "Cluster" }],
      [{ scope: "Namespaced" }],
      [{ resources: ["*"] }],
      [{ resources: ["configmaps/*"] }],
      [{ resources: ["*/status"] }],
      [{ operations: ["UPDATE"] }],
      [{ apiVersions: ["v2"] }],
      [{}, { namespaceSelector: { matchLabels: { other: "namespace" } } }],
      [{}, { admissionReviewVersions: ["v9", "v1beta1"] }],
    ];
    return {
      validating: variants.map(([rule, more], i) => ({
        ...hook(
          "deny",
          { resources: ["configmaps"], ...rule },
          { objectSelector: { matchLabels: { n: `${i}` } }, ...more },
        ),
        name: `n${i}.example.com`,
      })),
    };
  },
  async (api) => {
    for (let n = 0; n < CONDITIONS.length + 10; n++)
      await api.post(api.path(r.configMaps) + DRY, configMap("c", { a: "1" }, { labels: { n: `${n}` } }), {
        ...WORDS,
        label: `variant ${n}`,
      });
    const path = api.path(r.validatingWebhookConfigurations, api.namespace) + DRY;
    for (const expression of ["1 +", "1", "object.a", "params.a == 1", "variables.a", "request.absent == 1", "true"]) {
      const steps = [{ op: "add", path: "/webhooks/0/matchConditions", value: conditionsOf([expression]) }];
      await api.patch("json", path, steps, { pick: () => "stored" });
    }
  },
);

export const scenarios = [requests, ...answers, reinvocation, matching];
