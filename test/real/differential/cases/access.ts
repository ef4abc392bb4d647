/** Tokens, impersonation, reviews and RBAC. */
import * as r from "../../../../src/api/resources.ts";
import { DRY, eventually, note, WORDS } from "../admission-support.ts";
import { configMap, pod, secret, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";

const RBAC = "rbac.authorization.k8s.io";
const as = (user, more = {}) => ({ ...WORDS, headers: { "impersonate-user": user, ...more } });
const rule = (verbs: string, resources: string, more = {}) => ({
  verbs: verbs.split(" "),
  apiGroups: [""],
  resources: resources.split(" "),
  ...more,
});
const binding = (name, kind, role, subject: object = { kind: "User", name: "user" }) => ({
  metadata: { name },
  roleRef: { apiGroup: RBAC, kind, name: role },
  subjects: [subject],
});

/** Gives `user` the rules, and waits until that shows. */
async function grant(api: Api, name: string, ...rules) {
  await api.post(api.path(r.roles), { metadata: { name }, rules: [...rules, rule("get", name)] }, UNCHECKED);
  await api.post(api.path(r.roleBindings), binding(name, "Role", name), UNCHECKED);
  const spec = { user: "user", resourceAttributes: { namespace: api.namespace, verb: "get", resource: name } };
  await eventually(
    () => api.post(api.path(r.subjectAccessReviews), { spec }, UNCHECKED),
    ({ body }) => body.status.allowed,
  );
}

const claimsOf = (token = "") => token && JSON.parse(Buffer.from(token.split(".")[1], "base64url").toString());

const tokens: Scenario = {
  name: "access: tokens",
  async run(api) {
    await api.post(api.path(r.serviceAccounts), { metadata: { name: "other" } }, UNCHECKED);
    await api.post(api.path(r.pods), pod("p"), UNCHECKED);
    await api.post(api.path(r.secrets), secret("s"), UNCHECKED);
    const pick = ({ status, ...rest }) => {
      const { iat, nbf, exp, ...claims } = claimsOf(status.token);
      return { ...rest, claims, seconds: exp - iat, from: nbf - iat };
    };
    const request = (spec, account = "default") =>
      api.post(
        api.path(r.serviceAccounts, `${account}/token`),
        { spec },
        { pick, label: `${account} ${JSON.stringify(spec)}` },
      );
    const review = (token, label, audiences?) =>
      api.post(
        api.path(r.tokenReviews),
        { spec: { token, audiences } },
        { label, pick: ({ status }) => ({ ...status, error: Boolean(status.error) }) },
      );
    const bound = (kind, name, uid?) => ({ boundObjectRef: { apiVersion: "v1", kind, name, uid } });

    for (const spec of [
      { expirationSeconds: 599 },
      { expirationSeconds: 2 ** 33 },
      bound("Pod", "absent"),
      bound("Pod", "p", "wrong"),
      bound("ConfigMap", "c"),
    ])
      await request(spec);
    await request({}, "absent");
    await request(bound("Pod", "p"), "other");
    for (const spec of [
      {},
      { audiences: ["a", "b"], expirationSeconds: 600 },
      bound("Pod", "p"),
      bound("Secret", "s"),
    ]) {
      const { token } = (await request(spec)).body.status;
      await review(token, "review");
      await review(token, "review for audiences", ["b", "c"]);
    }
    await review("nonsense", "review of nonsense");
    await review("", "review of nothing");
    const { token } = (await request(bound("Secret", "s"))).body.status;
    await api.delete(api.path(r.secrets, "s"), undefined, UNCHECKED);
    await eventually(
      () => api.post(api.path(r.tokenReviews), { spec: { token } }, UNCHECKED),
      ({ body }) => !body.status.authenticated,
    );
    await review(token, "review once the Secret has gone");
  },
};

const impersonation: Scenario = {
  name: "access: impersonation",
  async run(api) {
    const account = `system:serviceaccount:${api.namespace}:default`;
    for (const step of [
      as("user"),
      as("user", { "impersonate-group": "team", "impersonate-uid": "7", "impersonate-extra-example.com%2fscope": "x" }),
      as(account),
      as(account, { "impersonate-group": "team" }),
      as("system:anonymous"),
      as("user", { "impersonate-group": "system:unauthenticated" }),
    ]) {
      await api.post(api.path(r.selfSubjectReviews), {}, { ...step, label: JSON.stringify(step.headers) });
      for (const path of [
        api.path(r.pods),
        api.path(r.pods, "p/log"),
        api.path(r.nodes),
        api.path(r.namespaces, api.namespace),
        "/metrics",
      ])
        await api.get(path, step);
    }
  },
};

const reviews: Scenario = {
  name: "access: reviews",
  async run(api) {
    const { namespace } = api;
    await grant(api, "some", rule("get", "configmaps", { resourceNames: ["one"] }), rule("*", "pods/log */status"));
    const about = (verb, resource, more = {}) => ({ resourceAttributes: { namespace, verb, resource, ...more } });
    for (const spec of [
      about("get", "configmaps", { name: "one" }),
      about("get", "configmaps"),
      about("get", "configmaps", { name: "one", namespace: "default" }),
      about("anything", "pods", { subresource: "log" }),
      about("get", "services", { subresource: "status" }),
      about("get", "pods"),
      about("get", "pods", { subresource: "log", group: "apps" }),
      { nonResourceAttributes: { verb: "get", path: "/apis/apps" } },
      { ...about("get", "pods"), nonResourceAttributes: { path: "/" } },
      {},
    ]) {
      await api.post(api.path(r.subjectAccessReviews), { spec: { ...spec, user: "user" } });
      await api.post(api.path(r.localSubjectAccessReviews), { spec: { ...spec, user: "user" } });
      await api.post(api.path(r.selfSubjectAccessReviews), { spec }, { ...as("user"), message: false });
    }
    await api.post(api.path(r.subjectAccessReviews), { spec: about("get", "pods") });
    await api.post(api.path(r.subjectAccessReviews), { spec: { ...about("get", "pods"), user: "u" } }, as("user"));
    const pick = ({ status }) => [status.incomplete, flatten([...status.resourceRules, ...status.nonResourceRules])];
    for (const spec of [{ namespace }, {}])
      await api.post(api.path(r.selfSubjectRulesReviews), { spec }, { ...as("user"), pick });
    await api.post(api.path(r.configMaps), configMap("one"), UNCHECKED);
    for (const rest of ["one", "two"]) await api.get(api.path(r.configMaps, rest), as("user"));
  },
};

const escalation: Scenario = {
  name: "access: escalation",
  async run(api) {
    const rbac = { apiGroups: [RBAC] };
    await grant(
      api,
      "some",
      rule("get list", "pods"),
      rule("get", "secrets", { resourceNames: ["one"] }),
      rule("create patch", "roles rolebindings", rbac),
    );
    const attempt = async () => {
      for (const wanted of [
        rule("get", "pods"),
        rule("get delete", "pods secrets"),
        rule("*", "pods"),
        rule("get", "secrets", { resourceNames: ["one"] }),
        rule("get", "secrets", { resourceNames: ["two"] }),
        rule("get", "pods/log"),
      ])
        await api.post(api.path(r.roles) + DRY, { metadata: { name: "new" }, rules: [wanted] }, as("user"));
      for (const [kind, role] of [
        ["Role", "some"],
        ["Role", "absent"],
        ["ClusterRole", "cluster-admin"],
        ["ClusterRole", "system:auth-delegator"],
      ])
        await api.post(api.path(r.roleBindings) + DRY, binding("new", kind, role), as("user"));
    };
    await attempt();
    await grant(
      api,
      "more",
      rule("escalate", "roles", rbac),
      rule("bind", "clusterroles", { ...rbac, resourceNames: ["cluster-admin"] }),
    );
    await attempt();
  },
};

/** One key for each thing that the rules allow, so that how they are grouped does not count. */
function flatten(rules) {
  const keys = (rules ?? []).flatMap(({ verbs, apiGroups = [""], resources, nonResourceURLs, resourceNames = [""] }) =>
    (resources ?? nonResourceURLs).flatMap((target) =>
      apiGroups.flatMap((group) =>
        resourceNames.flatMap((name) => verbs.map((verb) => `${verb} ${group} ${target} ${name}`.trim())),
      ),
    ),
  );
  return Object.fromEntries(keys.map((key) => [key, true]));
}

const standardRoles: Scenario = {
  name: "access: standard roles",
  async run(api) {
    const bound = [
      "cluster-admin",
      ...[
        "basic-user",
        "discovery",
        "public-info-viewer",
        "monitoring",
        "kube-scheduler",
        "volume-scheduler",
        "kube-controller-manager",
      ].map((name) => `system:${name}`),
    ];
    const parts = ["aggregate-to-admin", "aggregate-to-edit", "aggregate-to-view", "auth-delegator"].map(
      (name) => `system:${name}`,
    );
    for (const name of [...bound, ...parts])
      await api.get(api.path(r.clusterRoles, name), {
        pick: ({ metadata, rules }) => ({ labels: metadata.labels, ...flatten(rules) }),
      });
    for (const name of ["admin", "edit", "view"])
      await api.get(api.path(r.clusterRoles, name), {
        pick: ({ metadata, aggregationRule }) => [metadata.labels, aggregationRule],
      });
    for (const name of bound) {
      const { body } = await api.get(api.path(r.clusterRoleBindings, name), UNCHECKED);
      note(api, `binding ${name}`, [body.roleRef, body.subjects]);
    }
  },
};

export const scenarios = [tokens, impersonation, reviews, escalation, standardRoles];
