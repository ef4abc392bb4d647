import { once } from "node:events";
import { Agent, get } from "node:https";
import { describe, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/app-wrapper.ts";
import * as r from "../../src/api/resources.ts";
import { testCluster, type TestCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";

const namespace = "default";
const RBAC = "rbac.authorization.k8s.io";
const user = (name: string, ...groups: string[]) => ({ name, groups: [...groups, "system:authenticated"] });
const forbidden = (text: string) => ({ code: 403, message: expect.stringContaining(text) });
const binding = (name: string, role: string, subject = { kind: "User", name }) => ({
  metadata: { namespace, name: `${name}-${role}` },
  roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
  subjects: [subject],
});

async function actingAs(c: TestCluster, name: string, ...roles: string[]) {
  for (const role of roles) await c.cluster.create(r.roleBindings, binding(name, role));
  return c.server.context.clusterAs(user(name));
}

async function tokenFor(c: TestCluster, spec = {}) {
  const reply = await c.cluster.call(
    r.serviceAccounts,
    { namespace, name: "default" },
    { method: "POST", subresource: "token", body: { spec } },
  );
  return { authorization: `Bearer ${reply.status.token}` };
}

const whoAmI = async (c: TestCluster, headers, anonymous = true) => {
  const reply = await send(c, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {
    body: {},
    headers,
    anonymous,
  });
  return reply.body.status?.userInfo ?? reply.status;
};

describe("authentication", () => {
  test.each(["no certificate", "another server's certificate"])(
    "a session with %s gains nothing by being resumed",
    async (kind) => {
      const c = await testCluster({ controllers: "" });
      const identity = kind === "no certificate" ? {} : (await testCluster({ controllers: "" })).credentials.admin;
      const agent = new Agent({ ca: c.credentials.authority.cert, ...identity });
      const ask = async () => {
        const [reply] = await once(get(`${c.url}/api`, { agent }), "response");
        const isResumed = reply.socket.isSessionReused();
        await reply.toArray();
        return [reply.statusCode, isResumed];
      };
      expect([await ask(), await ask()]).toEqual([
        [401, false],
        [401, true],
      ]);
    },
  );

  test("another server's certificate and tokens mean nothing", async () => {
    const [c, other] = [await testCluster(), await testCluster()];
    const stranger = { url: c.url, credentials: { ...c.credentials, admin: other.credentials.admin } };
    expect((await send(stranger, "GET", "/api")).status).toBe(401);
    expect(await whoAmI(c, await tokenFor(other))).toBe(401);
    expect(await whoAmI(c, { authorization: "Bearer a.b.c" })).toBe(401);
  });

  test("a token names its account until it expires", async () => {
    const c = await testCluster();
    const headers = await tokenFor(c, { expirationSeconds: 600 });
    expect(await whoAmI(c, headers)).toMatchObject({
      username: "system:serviceaccount:default:default",
      groups: ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"],
    });
    await c.advance(600_000);
    expect(await whoAmI(c, headers)).toBe(401);
  });

  test("a token ends with what it is bound to, and serves only its audience", async () => {
    const c = await testCluster();
    const secret = await c.cluster.create(r.secrets, { metadata: { namespace, name: "s" } });
    const headers = await tokenFor(c, { boundObjectRef: { kind: "Secret", apiVersion: "v1", name: "s" } });
    expect(await whoAmI(c, headers)).toHaveProperty("username");
    await c.cluster.delete(r.secrets, secret.metadata);
    await c.cluster.create(r.secrets, { metadata: { namespace, name: "s" } });
    expect(await whoAmI(c, headers)).toBe(401);
    expect(await whoAmI(c, await tokenFor(c, { audiences: ["vault"] }))).toBe(401);
  });

  test("a token Secret is filled with a token that works", async () => {
    const c = await testCluster();
    const metadata = { namespace, name: "t", annotations: { "kubernetes.io/service-account.name": "default" } };
    await c.cluster.create(r.secrets, { metadata, type: "kubernetes.io/service-account-token" });
    await expect.poll(async () => (await c.cluster.get(r.secrets, metadata)).data?.token).toBeDefined();
    const { data } = await c.cluster.get(r.secrets, metadata);
    expect(await whoAmI(c, { authorization: `Bearer ${atob(data.token)}` })).toHaveProperty(
      "username",
      "system:serviceaccount:default:default",
    );
  });

  test("impersonation needs the right to every part of the identity", async () => {
    const c = await testCluster();
    const as = { "impersonate-user": "u", "impersonate-group": ["a", "b"] };
    expect(await whoAmI(c, as, false)).toEqual({ username: "u", groups: ["a", "b", "system:authenticated"] });
    await c.cluster.create(r.clusterRoles, {
      metadata: { name: "be-u" },
      rules: [{ verbs: ["impersonate"], apiGroups: [""], resources: ["users"], resourceNames: ["u"] }],
    });
    await c.cluster.create(
      r.clusterRoleBindings,
      binding("sa", "be-u", { kind: "ServiceAccount", name: "default", namespace }),
    );
    const token = await tokenFor(c);
    expect(await whoAmI(c, { ...token, "impersonate-user": "u" })).toHaveProperty("username", "u");
    expect(await whoAmI(c, { ...token, "impersonate-user": "v" })).toBe(403);
    expect(await whoAmI(c, { ...token, "impersonate-user": "u", "impersonate-group": "system:masters" })).toBe(403);
  });
});

describe("RBAC", () => {
  test("a binding holds in its namespace, from its creation to its deletion", async () => {
    const c = await testCluster();
    const viewer = await actingAs(c, "viewer", "view");
    await expect(viewer.list(r.pods, { namespace })).resolves.toHaveProperty("items", []);
    await expect(viewer.list(r.secrets, { namespace })).rejects.toMatchObject(
      forbidden('cannot list resource "secrets" in API group "" in the namespace "default"'),
    );
    await expect(viewer.list(r.pods)).rejects.toMatchObject(forbidden("at the cluster scope"));
    await c.cluster.delete(r.roleBindings, { namespace, name: "viewer-view" });
    await expect(viewer.list(r.pods, { namespace })).rejects.toMatchObject({ code: 403 });
  });

  test("nobody grants what they do not hold", async () => {
    const c = await testCluster();
    const admin = await actingAs(c, "owner", "admin");
    const role = (resources: string[]) => ({
      metadata: { namespace, generateName: "r-" },
      rules: [{ verbs: ["get"], apiGroups: [""], resources }],
    });
    await admin.create(r.roles, role(["pods", "pods/log"]));
    await admin.create(r.roleBindings, binding("friend", "edit"));
    await expect(admin.create(r.roles, role(["nodes"]))).rejects.toMatchObject(
      forbidden('{APIGroups:[""], Resources:["nodes"], Verbs:["get"]}'),
    );
    await expect(admin.create(r.roles, role(["*"]))).rejects.toMatchObject({ code: 403 });
    for (const name of ["cluster-admin", "berth:host-user"])
      await expect(admin.create(r.roleBindings, binding("owner", name))).rejects.toMatchObject({ code: 403 });
  });

  test("apply cannot create for a user who may only patch", async () => {
    const c = await testCluster();
    await c.cluster.create(r.clusterRoles, {
      metadata: { name: "patcher" },
      rules: [{ verbs: ["patch"], apiGroups: [""], resources: ["configmaps"] }],
    });
    const body = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "x" } };
    const applying = (await actingAs(c, "u", "patcher")).patch(
      r.configMaps,
      { namespace, name: "x" },
      { type: "apply", body },
    );
    await expect(applying).rejects.toMatchObject(forbidden("cannot create"));
  });

  test("a restart restores a standard role and keeps additions", async () => {
    const c = await testCluster();
    const extra = { verbs: ["get"], nonResourceURLs: ["/extra"] };
    await c.cluster.patch(r.clusterRoles, { name: "system:discovery" }, { type: "merge", body: { rules: [extra] } });
    await c.stop();
    const { rules } = await (
      await testCluster({ journal: c.journal })
    ).cluster.get(r.clusterRoles, { name: "system:discovery" });
    expect(rules).toEqual([extra, expect.objectContaining({ nonResourceURLs: expect.arrayContaining(["/api"]) })]);
  });
});

test("a controller's account has its rights only if kube-controller-manager made it", async () => {
  const c = await testCluster();
  const account = (name) => ({ metadata: { namespace: "kube-system", name } });
  const listPodsAs = (name) =>
    c.server.context.clusterAs(user(`system:serviceaccount:kube-system:${name}`)).list(r.pods);
  await c.cluster.create(r.clusterRoleBindings, binding("editor", "edit"));
  await c.server.context.clusterAs(user("editor")).create(r.serviceAccounts, account("replicaset-controller"));
  await expect(listPodsAs("replicaset-controller")).rejects.toMatchObject({ code: 403 });
  await c.server.context
    .clusterAs(user("system:kube-controller-manager"))
    .create(r.serviceAccounts, account("job-controller"));
  expect((await listPodsAs("job-controller")).items).toEqual([]);
});

describe("running on the host", () => {
  const SUBMITTER = "berth.dev/submitter";
  const labels = { app: "x" };
  const metadata = { namespace, name: "x" };
  const podSpec = (restartPolicy: string) => ({
    runtimeClassName: "host",
    restartPolicy,
    containers: [{ name: "main", image: "host", command: ["true"] }],
  });
  const jobSpec = { template: { spec: podSpec("Never") } };
  const setSpec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec("Always") } };
  const wrapping = (generictemplate) => ({ resources: { GenericItems: [{ generictemplate }] } });
  const carriers = [
    { resource: r.pods, spec: podSpec("Never") },
    { resource: r.jobs, spec: jobSpec },
    { resource: r.cronJobs, spec: { schedule: "* * * * *", jobTemplate: { spec: jobSpec } } },
    { resource: r.deployments, spec: setSpec },
    { resource: r.statefulSets, spec: setSpec },
    { resource: r.daemonSets, spec: setSpec },
    { resource: appWrappers, spec: wrapping({ apiVersion: "batch/v1", kind: "Job", metadata, spec: jobSpec }) },
  ];

  async function withHostClass() {
    const c = await testCluster();
    await c.cluster.create(r.runtimeClasses, { metadata: { name: "host" }, handler: "host" });
    const allocatable = { cpu: "8", memory: "8Gi", pods: "9" };
    const marks = { "berth.dev/host": "true" };
    await c.cluster.create(r.nodes, {
      metadata: { name: "n", labels: marks },
      status: { allocatable, conditions: [{ type: "Ready", status: "True" }] },
    });
    return c;
  }

  test.each(carriers)(
    "through a $resource.kind needs its own permission, and the pods carry the submitter",
    async ({ resource, spec }) => {
      const c = await withHostClass();
      const object = { metadata: { ...metadata, annotations: { [SUBMITTER]: "admin" } }, spec };
      await expect((await actingAs(c, "editor", "edit")).create(resource, object)).rejects.toMatchObject(
        forbidden("cannot run processes on the host"),
      );
      await (await actingAs(c, "trusted", "edit", "berth:host-user")).create(resource, object);
      await c.advance(resource === r.cronJobs ? 61_000 : 0);
      const { items } = await c.cluster.list(r.pods);
      expect(items.map((pod) => pod.metadata.annotations[SUBMITTER])).toEqual(["trusted"]);
    },
  );

  test("cannot be reached by changing an object, one's own or another's", async () => {
    const c = await withHostClass();
    const [editor, trusted, rival] = [
      await actingAs(c, "editor", "edit"),
      await actingAs(c, "trusted", "edit", "berth:host-user"),
      await actingAs(c, "rival", "edit", "berth:host-user"),
    ];
    const change = (spec) => ({ type: "strategic", body: { spec: { template: { spec } } } });
    const own = { ...metadata, name: "own" };
    await editor.create(r.deployments, {
      metadata: own,
      spec: {
        ...setSpec,
        template: { ...setSpec.template, spec: { ...podSpec("Always"), runtimeClassName: undefined } },
      },
    });
    await expect(editor.patch(r.deployments, own, change({ runtimeClassName: "host" }))).rejects.toMatchObject({
      code: 403,
    });

    await trusted.create(r.deployments, { metadata, spec: setSpec });
    const command = change({ containers: [{ name: "main", command: ["false"] }] });
    for (const other of [editor, rival]) {
      await expect(other.patch(r.deployments, metadata, command)).rejects.toMatchObject(
        forbidden('the rights of "trusted"'),
      );
      await expect(
        other.call(r.deployments, metadata, {
          method: "PUT",
          subresource: "scale",
          body: { metadata, spec: { replicas: 9 } },
        }),
      ).rejects.toMatchObject({ code: 403 });
    }
    await expect(
      rival.patch(r.deployments, metadata, {
        type: "merge",
        body: { metadata: { annotations: { [SUBMITTER]: "rival" } } },
      }),
    ).rejects.toMatchObject({ code: 422 });
    const stripped = await rival.patch(r.deployments, metadata, {
      type: "merge",
      body: { metadata: { annotations: null } },
    });
    expect(stripped.metadata.annotations[SUBMITTER]).toBe("trusted");
    await expect(trusted.patch(r.deployments, metadata, command)).resolves.toHaveProperty(
      "metadata.generation",
      expect.any(Number),
    );
  });

  test("cannot be borrowed by naming another's job as owner", async () => {
    const c = await withHostClass();
    const job = await (
      await actingAs(c, "trusted", "edit", "berth:host-user")
    ).create(r.jobs, { metadata, spec: jobSpec });
    const ownerReferences = [
      { apiVersion: "batch/v1", kind: "Job", name: "x", uid: job.metadata.uid, controller: true },
    ];
    const creating = (await actingAs(c, "editor", "edit")).create(r.pods, {
      metadata: { ...metadata, ownerReferences },
      spec: podSpec("Never"),
    });
    await expect(creating).rejects.toMatchObject(forbidden('"editor" cannot run'));
  });

  const merge = (body) => ({ type: "merge", body });
  const annotate = (annotations) => merge({ metadata: { annotations } });
  const bindWith = (annotations) => (cluster) =>
    cluster.call(r.pods, metadata, {
      method: "POST",
      subresource: "binding",
      body: { metadata: { ...metadata, annotations }, target: { name: "n" } },
    });
  const envSpec = {
    ...podSpec("Always"),
    schedulerName: "none",
    containers: [
      {
        ...podSpec("").containers[0],
        envFrom: [{ configMapRef: { name: "x" } }, { secretRef: { name: "later", optional: true } }],
        env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.annotations['a']" } } }],
      },
    ],
  };

  test.each([
    {
      way: "a ConfigMap that it reads",
      act: (cluster) => cluster.patch(r.configMaps, metadata, merge({ data: { PATH: "/tmp" } })),
    },
    {
      way: "a Secret that it would read",
      act: (cluster) => cluster.create(r.secrets, { metadata: { namespace, name: "later" } }),
    },
    {
      way: "the Secret of a submission",
      act: (cluster) => cluster.create(r.secrets, { metadata: { namespace, name: "berth-env-abcde" } }),
    },
    { way: "an annotation that it quotes", act: (cluster) => cluster.patch(r.pods, metadata, annotate({ a: "b" })) },
    { way: "a binding's annotations", act: bindWith({ a: "b" }) },
    {
      way: "the rollback annotation",
      act: (cluster) => cluster.patch(r.deployments, metadata, annotate({ "deprecated.deployment.rollback.to": "1" })),
    },
    {
      way: "taking it off the host",
      act: (cluster) =>
        cluster.patch(r.deployments, metadata, merge({ spec: { template: { spec: { runtimeClassName: null } } } })),
    },
    {
      way: "a ControllerRevision",
      act: (cluster) => cluster.create(r.controllerRevisions, { metadata, revision: 1, data: { spec: setSpec } }),
    },
  ])("cannot be steered by a colleague through $way", async ({ act }) => {
    const c = await withHostClass();
    const rules = [{ apiGroups: ["", "apps"], resources: ["*"], verbs: ["create", "patch"] }];
    await c.cluster.create(r.clusterRoles, { metadata: { name: "writer" }, rules });
    const trusted = await actingAs(c, "trusted", "writer", "berth:host-user");
    await trusted.create(r.configMaps, { metadata });
    await trusted.create(r.pods, { metadata, spec: envSpec });
    await trusted.create(r.deployments, { metadata, spec: setSpec });
    await expect(act(await actingAs(c, "colleague", "writer"))).rejects.toMatchObject({ code: 403 });
    await act(trusted);
  });

  test("leaves other changes to colleagues, and frees a ConfigMap with its last reader", async () => {
    const c = await withHostClass();
    const editor = await actingAs(c, "editor", "edit");
    await c.cluster.create(r.configMaps, { metadata });
    await c.cluster.create(r.pods, { metadata, spec: envSpec });
    await expect(bindWith({ [SUBMITTER]: "editor" })(c.cluster)).rejects.toMatchObject({ code: 403 });
    await editor.patch(r.pods, metadata, annotate({ note: "b" }));
    await editor.patch(r.configMaps, metadata, annotate({ note: "b" }));
    await editor.delete(r.pods, metadata);
    expect((await editor.patch(r.configMaps, metadata, merge({ data: { a: "b" } }))).data).toEqual({ a: "b" });
  });

  test("stops for a CronJob whose submitter has lost the permission", async () => {
    const c = await withHostClass();
    await (
      await actingAs(c, "trusted", "edit", "berth:host-user")
    ).create(r.cronJobs, { metadata, spec: carriers[2].spec });
    await c.cluster.delete(r.roleBindings, { namespace, name: "trusted-berth:host-user" });
    await c.advance(61_000);
    expect((await c.cluster.list(r.jobs)).items).toEqual([]);
  });

  test("an AppWrapper's author gains no rights from the dispatcher", async () => {
    const c = await withHostClass();
    const item = { apiVersion: `${RBAC}/v1`, kind: "RoleBinding", ...binding("owner", "cluster-admin") };
    await expect(
      (await actingAs(c, "editor", "edit")).create(appWrappers, { metadata, spec: wrapping(item) }),
    ).rejects.toMatchObject(forbidden("GenericItems[0]"));
    await (await actingAs(c, "owner", "admin")).create(appWrappers, { metadata, spec: wrapping(item) });
    await c.settle();
    expect((await c.cluster.get(appWrappers, metadata)).status.state).toBe("Failed");
    await expect(c.cluster.get(r.roleBindings, item.metadata)).rejects.toMatchObject({ code: 404 });
  });
});
