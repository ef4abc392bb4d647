import { appWrappers } from "../../../api/berth/app-wrapper.ts";
import {
  HOST_RUNTIME_CLASS,
  HOST_USER_ROLE,
  MACHINE_VIEWER_ROLE,
  QUEUE_VIEWER_ROLE,
} from "../../../api/berth/names.ts";
import { queues } from "../../../api/berth/queue.ts";
import { queueReports } from "../../../api/berth/queue-report.ts";
import { quotaSubtrees } from "../../../api/berth/quota-subtree.ts";
import { CUSTOM_METRICS_GROUP, METRICS_GROUP } from "../../../api/metrics/resources.ts";
import type { ClusterRole, ClusterRoleBinding, PolicyRule, Role, Subject } from "../../../api/types/rbac-v1.ts";
import { AUTHENTICATED, MASTERS } from "../users.ts";

const RBAC = "rbac.authorization.k8s.io";
export const READ = "get list watch";
const WRITE = "create delete deletecollection patch update";
const ALL = "create delete deletecollection get list patch update watch";

/** Lists are words with spaces between. `core` stands for the group with no name. */
export function rule(verbs: string, groups: string, resources: string, resourceName?: string): PolicyRule {
  const apiGroups = groups.split(" ").map((group) => (group === "core" ? "" : group));
  return {
    verbs: verbs.split(" "),
    apiGroups,
    resources: resources.split(" "),
    resourceNames: resourceName ? [resourceName] : undefined,
  };
}

const paths = (urls: string): PolicyRule => ({ verbs: ["get"], nonResourceURLs: urls.split(" ") });
const withStatus = (resources: string): string => resources.replace(/\S+/g, "$& $&/status");
const withScale = (resources: string): string => resources.replace(/\S+/g, "$& $&/scale");

const CONNECTIONS = "pods/attach pods/exec pods/portforward pods/proxy";
export const EVENTS = rule("create patch update", "core events.k8s.io", "events");
const DELEGATED_AUTH = [
  rule("create", "authentication.k8s.io", "tokenreviews"),
  rule("create", "authorization.k8s.io", "subjectaccessreviews"),
];

const VIEW = [
  rule(
    READ,
    "core",
    "bindings configmaps endpoints events limitranges pods/log replicationcontrollers/scale serviceaccounts",
  ),
  rule(
    READ,
    "core",
    withStatus("namespaces persistentvolumeclaims pods replicationcontrollers resourcequotas services"),
  ),
  rule(READ, "discovery.k8s.io", "endpointslices"),
  rule(
    READ,
    "apps",
    `controllerrevisions deployments/scale replicasets/scale statefulsets/scale ${withStatus("daemonsets deployments replicasets statefulsets")}`,
  ),
  rule(READ, "autoscaling", withStatus("horizontalpodautoscalers")),
  rule(READ, "batch", withStatus("cronjobs jobs")),
  rule(
    READ,
    "extensions",
    `deployments/scale networkpolicies replicasets/scale replicationcontrollers/scale ${withStatus("daemonsets deployments ingresses replicasets")}`,
  ),
  rule(READ, "policy", withStatus("poddisruptionbudgets")),
  rule(READ, "networking.k8s.io", `networkpolicies ${withStatus("ingresses")}`),
  rule(READ, "resource.k8s.io", `resourceclaimtemplates ${withStatus("resourceclaims")}`),
];

const EDIT = [
  rule(READ, "core", `${CONNECTIONS} secrets services/proxy`),
  rule("impersonate", "core", "serviceaccounts"),
  rule(
    WRITE,
    "core",
    `pods ${CONNECTIONS} configmaps events persistentvolumeclaims ${withScale("replicationcontrollers")} secrets serviceaccounts services services/proxy`,
  ),
  rule("create", "core", "pods/eviction serviceaccounts/token"),
  rule(WRITE, "apps", `daemonsets deployments/rollback ${withScale("deployments replicasets statefulsets")}`),
  rule(WRITE, "autoscaling", "horizontalpodautoscalers"),
  rule(WRITE, "batch", "cronjobs jobs"),
  rule(
    WRITE,
    "extensions",
    `daemonsets deployments/rollback ingresses networkpolicies replicationcontrollers/scale ${withScale("deployments replicasets")}`,
  ),
  rule(WRITE, "policy", "poddisruptionbudgets"),
  rule(WRITE, "networking.k8s.io", "ingresses networkpolicies"),
  rule(ALL, "coordination.k8s.io", "leases"),
  rule(WRITE, "resource.k8s.io", "resourceclaims resourceclaimtemplates"),
];

const ADMIN = [
  rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
  rule(ALL, RBAC, "rolebindings roles"),
];

const SCHEDULER = [
  EVENTS,
  ...DELEGATED_AUTH,
  rule("create", "coordination.k8s.io", "leases"),
  rule("get list update watch", "coordination.k8s.io", "leases", "kube-scheduler"),
  rule(ALL, "coordination.k8s.io", "leasecandidates"),
  rule(READ, "core", "namespaces nodes persistentvolumeclaims persistentvolumes pods replicationcontrollers services"),
  rule("delete", "core", "pods"),
  rule("create", "core", "bindings pods/binding"),
  rule("patch update", "core", "pods/status"),
  rule("update", "core", "pods/finalizers"),
  rule(READ, "apps extensions", "replicasets"),
  rule(READ, "apps", "statefulsets"),
  rule(READ, "policy", "poddisruptionbudgets"),
  rule(READ, "storage.k8s.io", "csidrivers csinodes csistoragecapacities volumeattachments"),
  rule(READ, "resource.k8s.io", "deviceclasses devicetaintrules resourceslices"),
  rule("create delete", "resource.k8s.io", "resourceclaims"),
  rule("get list patch update watch", "resource.k8s.io", withStatus("resourceclaims")),
];

const CONTROLLER_MANAGER = [
  EVENTS,
  ...DELEGATED_AUTH,
  rule("create", "coordination.k8s.io", "leases"),
  rule("get update", "coordination.k8s.io", "leases", "kube-controller-manager"),
  rule("create get update", "core", "secrets serviceaccounts"),
  rule("delete", "core", "secrets"),
  rule("get", "core", "configmaps namespaces"),
  rule("list watch", "*", "*"),
  rule("create", "core", "serviceaccounts/token"),
];

const VIEW_QUEUEING = [appWrappers, queues, queueReports, quotaSubtrees].map(({ group, plural }) =>
  rule(READ, group, withStatus(plural)),
);
const EDIT_WRAPPERS = [rule(WRITE, appWrappers.group, appWrappers.plural)];
/** Kubernetes' roles name the rest of the old group, but have dropped these. */
const VIEW_OLD = rule(READ, "extensions", withStatus("horizontalpodautoscalers jobs"));
const EDIT_OLD = rule(WRITE, "extensions", "horizontalpodautoscalers jobs");

const VIEW_METRICS = [rule("get list", METRICS_GROUP, "nodes pods"), rule("get", CUSTOM_METRICS_GROUP, "*")];

const aggregateTo = (role: string): Record<string, string> => ({ [`${RBAC}/aggregate-to-${role}`]: "true" });

function standardMetadata(name: string, labels?: Record<string, string>): ClusterRole["metadata"] {
  return {
    name,
    labels: { "kubernetes.io/bootstrapping": "rbac-defaults", ...labels },
    annotations: { [AUTO_UPDATE]: "true" },
  };
}

/** Set to `false`, it keeps the server from restoring a standard role or binding at its start. */
export const AUTO_UPDATE = "rbac.authorization.kubernetes.io/autoupdate";

const role = (name: string, rules: readonly PolicyRule[], labels?: Record<string, string>): ClusterRole => ({
  metadata: standardMetadata(name, labels),
  rules,
});

/** It starts with the rules that aggregation will give it, so it is right from the first request. */
const aggregated = (name: string, rules: readonly PolicyRule[], labels?: Record<string, string>): ClusterRole => ({
  ...role(name, rules, labels),
  aggregationRule: { clusterRoleSelectors: [{ matchLabels: aggregateTo(name) }] },
});

const viewRules = [...VIEW_QUEUEING, VIEW_OLD, ...VIEW, ...VIEW_METRICS];
const editRules = [...EDIT_WRAPPERS, EDIT_OLD, ...EDIT, ...viewRules];

export const standardClusterRoles: readonly ClusterRole[] = [
  role("cluster-admin", [rule("*", "*", "*"), { verbs: ["*"], nonResourceURLs: ["*"] }]),
  aggregated("admin", [...editRules, ...ADMIN]),
  aggregated("edit", editRules, aggregateTo("admin")),
  aggregated("view", viewRules, aggregateTo("edit")),
  role("system:aggregate-to-admin", ADMIN, aggregateTo("admin")),
  role("system:aggregate-to-edit", EDIT, aggregateTo("edit")),
  role("system:aggregate-to-view", VIEW, aggregateTo("view")),
  role("system:aggregated-metrics-reader", VIEW_METRICS, aggregateTo("view")),
  role("berth:aggregate-to-edit", [...EDIT_WRAPPERS, EDIT_OLD], aggregateTo("edit")),
  role("berth:aggregate-to-view", [...VIEW_QUEUEING, VIEW_OLD], aggregateTo("view")),
  role(QUEUE_VIEWER_ROLE, [rule(READ, queues.group, `${queues.plural} ${queueReports.plural}`)]),
  role(HOST_USER_ROLE, [rule("use", "node.k8s.io", "runtimeclasses", HOST_RUNTIME_CLASS)]),
  role(MACHINE_VIEWER_ROLE, [
    rule(READ, "core", "nodes"),
    rule(READ, "resource.k8s.io", "resourceslices"),
    rule(READ, "scheduling.k8s.io", "priorityclasses"),
  ]),
  role("system:auth-delegator", DELEGATED_AUTH),
  role("system:basic-user", [
    rule("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
    rule("create", "authentication.k8s.io", "selfsubjectreviews"),
  ]),
  role("system:discovery", [
    paths("/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/"),
  ]),
  role("system:public-info-viewer", [paths("/healthz /livez /readyz /version /version/")]),
  role("system:monitoring", [
    paths("/healthz /healthz/* /livez /livez/* /metrics /metrics/slis /readyz /readyz/*"),
    rule("get", "core", "nodes/metrics"),
  ]),
  role("system:kube-scheduler", SCHEDULER),
  role("system:volume-scheduler", [
    rule("get list patch update watch", "core", "persistentvolumeclaims persistentvolumes"),
    rule(READ, "storage.k8s.io", "storageclasses"),
  ]),
  role("system:kube-controller-manager", CONTROLLER_MANAGER),
];

/** Charts of aggregated API servers bind to it. */
export const standardRoles: readonly Role[] = [
  {
    metadata: { ...standardMetadata("extension-apiserver-authentication-reader"), namespace: "kube-system" },
    rules: [rule(READ, "core", "configmaps", "extension-apiserver-authentication")],
  },
];

const binding = (name: string, kind: Subject["kind"], ...names: string[]): ClusterRoleBinding => ({
  metadata: standardMetadata(name),
  roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
  subjects: names.map((subject) => ({ kind, apiGroup: RBAC, name: subject })),
});

export const standardBindings: readonly ClusterRoleBinding[] = [
  binding("cluster-admin", "Group", MASTERS),
  binding("system:basic-user", "Group", AUTHENTICATED),
  binding("system:discovery", "Group", AUTHENTICATED),
  binding("system:public-info-viewer", "Group", AUTHENTICATED, "system:unauthenticated"),
  binding("system:monitoring", "Group", "system:monitoring"),
  binding("system:kube-scheduler", "User", "system:kube-scheduler"),
  binding("system:volume-scheduler", "User", "system:kube-scheduler"),
  binding("system:kube-controller-manager", "User", "system:kube-controller-manager"),
];

/** The role of one controller of kube-controller-manager, and its binding to that controller's service account. */
export function controllerAccess(
  account: string,
  rules: readonly PolicyRule[],
): { readonly role: ClusterRole; readonly binding: ClusterRoleBinding } {
  const name = `system:controller:${account}`;
  const subjects = [{ kind: "ServiceAccount", namespace: "kube-system", name: account }];
  return { role: role(name, rules), binding: { ...binding(name, "ServiceAccount"), subjects } };
}
