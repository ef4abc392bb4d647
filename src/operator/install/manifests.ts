/** All that installs the operator. The Helm chart is generated from this, and `berth install` prints it. */
import { authorPolicy, authorPolicyBinding } from "../../api/berth/author-policy.ts";
import { appWrappers, berthCrds, QUEUE_LABEL } from "../../api/berth/index.ts";
import { SUBMITTER_ANNOTATION } from "../../api/berth/names.ts";
import { queueCrd, queueCrdForKubernetes } from "../../api/berth/queue-crd.ts";
import { queuePolicy, queuePolicyBinding } from "../../api/berth/queue-policy.ts";
import { jobs } from "../../api/resources.ts";
import { STOCK_JOB_KINDS } from "../../model/job-kinds/table.ts";
import { MUTATE_PATH, OPERATOR_NAME, VALIDATE_PATH, WEBHOOK_NAME } from "../names.ts";
import { DISPATCHER_ROLE, QUEUE_VIEWER, RBAC_MANIFESTS } from "./rbac.ts";
import { type Blank, each, entry, fillList, json, namespace, not, setting, text, when } from "./template.ts";

const PROBE_PORT = 8081;
const WEBHOOK_PORT = 9443;
/** The image's user, and the home in which a dispatcher looks for its agents' kubeconfigs. */
const USER = 1000;
const AGENTS_FOLDER = "/home/node/kubernetes";

const labels = { "app.kubernetes.io/name": OPERATOR_NAME };
const metadata = { name: OPERATOR_NAME, namespace, labels };
const hasWebhook = setting("webhook.enabled");
const webhookUrl = setting("webhook.url");
const agentsSecret = setting("agentsSecret");
const sharedFlags = [text("--namespace=", namespace), text("--job-kinds=", json(setting("jobKinds")))];

function podSpec(container: object, more: object): object {
  const securityContext = {
    readOnlyRootFilesystem: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
  };
  const image = { image: setting("image"), imagePullPolicy: setting("imagePullPolicy") };
  return {
    serviceAccountName: OPERATOR_NAME,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    imagePullSecrets: setting("imagePullSecrets"),
    nodeSelector: setting("nodeSelector"),
    tolerations: setting("tolerations"),
    priorityClassName: setting("priorityClassName"),
    containers: [{ name: "berth", ...image, ...container, resources: setting("resources"), securityContext }],
    ...more,
  };
}

const probe = (path: string, more: object): object => ({
  httpGet: { path, port: "metrics" },
  timeoutSeconds: 5,
  ...more,
});

const operatorContainer = {
  args: [
    "operator",
    ...sharedFlags,
    `--health-probe-listen-addr=:${PROBE_PORT}`,
    when(hasWebhook, `--webhook-listen-addr=:${WEBHOOK_PORT}`),
    each(setting("args"), entry()),
  ],
  ports: [
    { name: "metrics", containerPort: PROBE_PORT },
    when(hasWebhook, { name: "webhook", containerPort: WEBHOOK_PORT }),
  ],
  livenessProbe: probe("/healthz", { periodSeconds: 10, failureThreshold: 6 }),
  readinessProbe: probe("/readyz", { periodSeconds: 5 }),
  // It goes on serving the webhook until the Service has stopped sending to it.
  lifecycle: { preStop: { sleep: { seconds: 5 } } },
  volumeMounts: [when(agentsSecret, { name: "agents", mountPath: AGENTS_FOLDER, readOnly: true })],
};

const deployment = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata,
  spec: {
    replicas: setting("replicas"),
    selector: { matchLabels: labels },
    template: {
      metadata: { labels, annotations: { "prometheus.io/scrape": "true", "prometheus.io/port": String(PROBE_PORT) } },
      spec: podSpec(operatorContainer, {
        topologySpreadConstraints: [
          {
            maxSkew: 1,
            topologyKey: "kubernetes.io/hostname",
            whenUnsatisfiable: "ScheduleAnyway",
            labelSelector: { matchLabels: labels },
          },
        ],
        volumes: [when(agentsSecret, { name: "agents", secret: { secretName: agentsSecret } })],
      }),
    },
  },
};

const disruptionBudget = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata,
  spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: { matchLabels: labels } },
};

const service = {
  apiVersion: "v1",
  kind: "Service",
  metadata: { ...metadata, name: WEBHOOK_NAME },
  spec: { selector: labels, ports: [{ name: "https", port: 443, targetPort: "webhook" }] },
};

type Target = Readonly<Record<"group" | "version" | "plural", string | Blank>>;

const ruleFor = ({ group, version, plural }: Target): object => ({
  apiGroups: [group],
  apiVersions: [version],
  resources: [plural],
  operations: ["CREATE", "UPDATE"],
});

/** The operator fills in the `caBundle`. */
function hook(name: string, path: string, scope: object): object[] {
  const reachedBy = (clientConfig: object): object => ({
    name: `${name}.berth.dev`,
    clientConfig,
    ...scope,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Fail",
  });
  return [
    when(webhookUrl, reachedBy({ url: text(webhookUrl, path) })),
    when(not(webhookUrl), reachedBy({ service: { namespace, name: WEBHOOK_NAME, path } })),
  ];
}

const configuration = (kind: string, webhooks: readonly object[]): object => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind,
  metadata: { name: WEBHOOK_NAME },
  webhooks,
});

const changes = (field: string): string => `object.metadata.?${field} != oldObject.metadata.?${field}`;
/** All other changes, Berth's own among them, go on while the webhook is down. */
const touchesSubmitter = {
  name: "is-new-or-changes-submitter",
  expression: `oldObject == null || ${changes(`annotations[?'${SUBMITTER_ANNOTATION}']`)}`,
};
const gainsLabel = `!oldObject.metadata.?labels[?'${QUEUE_LABEL}'].hasValue()`;

const mutating = configuration("MutatingWebhookConfiguration", [
  ...hook("jobs", MUTATE_PATH, {
    objectSelector: { matchExpressions: [{ key: QUEUE_LABEL, operator: "Exists" }] },
    matchConditions: [{ ...touchesSubmitter, expression: `${touchesSubmitter.expression} || ${gainsLabel}` }],
    rules: [
      ...[jobs, ...STOCK_JOB_KINDS].map((kind) => ruleFor(kind)),
      each(setting("jobKinds"), ruleFor({ group: entry("group"), version: entry("version"), plural: entry("plural") })),
    ],
  }),
  ...hook("appwrappers", MUTATE_PATH, { rules: [ruleFor(appWrappers)], matchConditions: [touchesSubmitter] }),
]);

const validating = configuration(
  "ValidatingWebhookConfiguration",
  hook("authors", VALIDATE_PATH, {
    rules: [ruleFor(appWrappers)],
    // Labels and finalizers can be changed while the webhook is down.
    matchConditions: [{ name: "changes-what-runs", expression: "oldObject == null || object.spec != oldObject.spec" }],
  }),
);

/** The policy goes first, so that no wrapper can be older than it. Removing a CRD would delete the users' objects. */
export const DEFINITIONS: readonly object[] = [
  authorPolicy,
  authorPolicyBinding,
  queuePolicy,
  queuePolicyBinding,
  QUEUE_VIEWER,
  DISPATCHER_ROLE,
  ...berthCrds
    .map((crd) => (crd === queueCrd ? queueCrdForKubernetes() : crd))
    .map((crd) => ({
      ...crd,
      metadata: { ...crd.metadata, annotations: { ...crd.metadata.annotations, "helm.sh/resource-policy": "keep" } },
    })),
];

/** By the name of the chart's template. */
export const MANIFESTS: Readonly<Record<string, readonly object[]>> = {
  definitions: DEFINITIONS,
  rbac: RBAC_MANIFESTS,
  webhook: [when(hasWebhook, service, mutating, validating)],
  operator: [deployment, disruptionBudget],
};

/** Helm runs it before it removes anything, and stops if it fails. */
export const UNINSTALL_HOOK = {
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: {
    name: "berth-uninstall",
    namespace,
    annotations: { "helm.sh/hook": "pre-delete", "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded" },
  },
  spec: {
    backoffLimit: 0,
    template: {
      spec: podSpec(
        {
          args: [
            "uninstall",
            "--drain-only",
            when(hasWebhook, "--remove-webhook"),
            ...sharedFlags,
            text("--timeout=", setting("uninstallTimeout")),
          ],
        },
        { restartPolicy: "Never" },
      ),
    },
  },
};

export function manifestsFor(namespaceName: string, values: object): unknown[] {
  return fillList(Object.values(MANIFESTS).flat(), { namespace: namespaceName, values });
}
