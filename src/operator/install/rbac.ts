import { appWrappers, queues, quotaSubtrees } from "../../api/berth/index.ts";
import { QUEUE_VIEWER_ROLE } from "../../api/berth/names.ts";
import { queueReports } from "../../api/berth/queue-report.ts";
import { qualifiedName } from "../../api/resource.ts";
import { KEY_SECRET } from "../../dispatch/records.ts";
import { STOCK_JOB_KINDS } from "../../model/job-kinds/table.ts";
import { LEASE_NAME, OPERATOR_NAME, WEBHOOK_NAME } from "../names.ts";
import { type Blank, each, entry, namespace, setting, text, when } from "./template.ts";

type Names = readonly (string | Blank)[];

const RBAC = "rbac.authorization.k8s.io";
const MIRROR = ["list", "watch"];
/** To make, follow and remove the items of a wrapper. */
const WRAP = ["get", ...MIRROR, "create", "delete"];
const QUEUE = [...WRAP, "patch"];

const rule = (group: string | Blank, resources: Names, verbs: readonly string[], resourceNames?: Names): object => ({
  apiGroups: [group],
  resources,
  verbs,
  ...(resourceNames && { resourceNames }),
});

function customKindRules(
  group: string | Blank,
  plural: string | Blank,
  definition: string | Blank,
  verbs: string[],
): object[] {
  return [
    rule(group, [plural], verbs),
    rule("apiextensions.k8s.io", ["customresourcedefinitions"], MIRROR, [definition]),
  ];
}

const configured = (verbs: string[]): object[] =>
  customKindRules(entry("group"), entry("plural"), text(entry("plural"), ".", entry("group")), verbs);

const CLASS_RULES = [
  rule("storage.k8s.io", ["storageclasses"], MIRROR),
  rule("scheduling.k8s.io", ["priorityclasses"], MIRROR),
  rule("node.k8s.io", ["runtimeclasses"], MIRROR),
];

const CLUSTER_RULES = [
  rule("", ["nodes", "namespaces", "persistentvolumes", "persistentvolumeclaims", "resourcequotas"], MIRROR),
  ...CLASS_RULES,
  rule("policy", ["poddisruptionbudgets"], MIRROR),
  rule("admissionregistration.k8s.io", ["validatingadmissionpolicies", "validatingadmissionpolicybindings"], MIRROR),
  // Its uid marks the copies that a dispatcher makes on its agents.
  rule("", ["namespaces"], ["get"], ["kube-system"]),
  rule("", ["events"], ["create", "patch"]),

  rule("", ["pods"], QUEUE),
  rule("", ["pods/binding"], ["create"]),
  rule("", ["pods/status"], ["patch"]),
  rule("batch", ["jobs"], QUEUE),
  rule("batch", ["jobs/status"], ["patch"]),
  rule(appWrappers.group, [appWrappers.plural], ["get", ...MIRROR, "patch"]),
  rule(appWrappers.group, [`${appWrappers.plural}/status`], ["patch"]),
  ...[queues, quotaSubtrees].flatMap(({ group, plural }) => [
    rule(group, [plural], MIRROR),
    rule(group, [`${plural}/status`], ["update"]),
  ]),
  rule(queues.group, [queueReports.plural], [...MIRROR, "create", "update"]),
  // Some clusters ask for these of whoever makes an object that blocks its owner's deletion.
  rule(appWrappers.group, [`${appWrappers.plural}/finalizers`], ["update"]),
  rule("", ["pods/finalizers"], ["update"]),

  rule(
    "resource.k8s.io",
    ["deviceclasses", "resourceslices", "devicetaintrules", "resourceclasses", "resourceclassparameters"],
    MIRROR,
  ),
  rule("resource.k8s.io", ["resourceclaimtemplates", "resourceclaimparameters"], WRAP),
  rule("resource.k8s.io", ["resourceclaims"], [...WRAP, "update"]),
  rule("resource.k8s.io", ["resourceclaims/status"], ["update"]),
  rule("resource.k8s.io", ["podschedulingcontexts"], [...MIRROR, "create", "patch", "delete"]),

  ...STOCK_JOB_KINDS.flatMap((kind) =>
    [kind, ...(kind.through ?? [])].flatMap((one) =>
      customKindRules(one.group, one.plural, qualifiedName(one), one === kind ? QUEUE : WRAP),
    ),
  ),
  each(setting("jobKinds"), ...configured(QUEUE), each(entry("through"), ...configured(WRAP))),
  each(setting("wrappable"), { apiGroups: entry("apiGroups"), resources: entry("resources"), verbs: WRAP }),
  when(
    setting("webhook.enabled"),
    rule("authorization.k8s.io", ["subjectaccessreviews"], ["create"]),
    rule(
      "admissionregistration.k8s.io",
      ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
      [...MIRROR, "patch"],
      [WEBHOOK_NAME],
    ),
    // Uninstalling stops it from handing more jobs to Berth.
    rule("admissionregistration.k8s.io", ["mutatingwebhookconfigurations"], ["delete"], [WEBHOOK_NAME]),
  ),
];

/** A right to create cannot be limited to a name. */
const NAMESPACE_RULES = [
  rule("", ["secrets"], ["create"]),
  rule("", ["secrets"], ["get"], [KEY_SECRET]),
  when(setting("webhook.enabled"), rule("", ["secrets"], [...MIRROR, "update"], [WEBHOOK_NAME])),
  // Uninstalling stores each object that it replaces.
  rule("", ["configmaps"], ["list", "create", "delete"]),
  rule("coordination.k8s.io", ["leases"], ["create"]),
  rule("coordination.k8s.io", ["leases"], ["get", "update"], [LEASE_NAME]),
];

function granted(kind: "Role" | "ClusterRole", metadata: object, rules: readonly object[]): object[] {
  const apiVersion = `${RBAC}/v1`;
  const subjects = [{ kind: "ServiceAccount", name: OPERATOR_NAME, namespace }];
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef: { apiGroup: RBAC, kind, name: OPERATOR_NAME }, subjects },
  ];
}

/** Extends one of Kubernetes' own roles for users, and those above it. */
const forUsers = (role: string, verbs: readonly string[]): object => ({
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRole",
  metadata: { name: `berth-${role}`, labels: { [`${RBAC}/aggregate-to-${role}`]: "true" } },
  rules: [rule(appWrappers.group, [appWrappers.plural], verbs)],
});

/** For `berth why` and `berth usage`. */
export const QUEUE_VIEWER = {
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRole",
  metadata: { name: QUEUE_VIEWER_ROLE, labels: { [`${RBAC}/aggregate-to-view`]: "true" } },
  rules: [rule(queues.group, [queues.plural, queueReports.plural], ["get", ...MIRROR])],
};

/** On an agent: what a dispatcher needs besides the right to create the items of its wrappers. */
export const DISPATCHER_ROLE = {
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRole",
  metadata: { name: "berth:dispatcher" },
  rules: [
    rule(appWrappers.group, [appWrappers.plural], [...WRAP, "update"]),
    rule("", ["nodes", "pods", "namespaces", "persistentvolumes", "persistentvolumeclaims"], MIRROR),
    ...CLASS_RULES,
    rule("resource.k8s.io", ["*"], MIRROR),
  ],
};

export const RBAC_MANIFESTS: readonly object[] = [
  { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: OPERATOR_NAME, namespace } },
  ...granted("ClusterRole", { name: OPERATOR_NAME }, CLUSTER_RULES),
  ...granted("Role", { name: OPERATOR_NAME, namespace }, NAMESPACE_RULES),
  forUsers("view", ["get", ...MIRROR]),
  forUsers("edit", ["create", "update", "patch", "delete", "deletecollection"]),
];
