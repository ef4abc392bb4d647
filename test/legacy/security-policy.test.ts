import { expect, test } from "vitest";
import * as r from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";
import { containers, namespace, old, securityPolicy, template } from "./manifests.ts";
import { securityCases } from "./security-cases.ts";

const pod = (spec = {}, annotations?) => ({
  metadata: { namespace, generateName: "p-", annotations },
  spec: { containers, ...spec },
});
const winner = (admitted) => admitted.metadata.annotations?.["kubernetes.io/psp"];

async function start(...policies) {
  const c = await testCluster({ oldApi: true });
  for (const policy of policies) await c.cluster.create(r.podSecurityPolicies, policy);
  async function grant(subject, rules) {
    const metadata = { name: `r${(await c.cluster.list(r.roles, { namespace })).items.length}`, namespace };
    await c.cluster.create(r.roles, { metadata, rules });
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: metadata.name };
    await c.cluster.create(r.roleBindings, { metadata, roleRef, subjects: [subject] });
  }
  const allowUse = (subject, name, group = "policy") =>
    grant(subject, [{ verbs: ["use"], apiGroups: [group], resources: ["podsecuritypolicies"], resourceNames: [name] }]);
  const subject = { kind: "User", name: "user" };
  await grant(subject, [{ verbs: ["*"], apiGroups: ["", "extensions"], resources: ["pods", "replicasets"] }]);
  return { ...c, allowUse, subject, user: c.server.context.clusterAs({ name: "user", groups: [] }) };
}

test.each(securityCases)("%s", async (_, policy, spec, want) => {
  const { cluster } = await start(securityPolicy("only", policy));
  const creating = cluster.create(r.pods, pod(spec));
  if (typeof want === "string") await expect(creating).rejects.toThrow(want);
  else
    expect(await creating).toMatchObject({
      metadata: { annotations: { "kubernetes.io/psp": "only" } },
      spec: JSON.parse(JSON.stringify(want)),
    });
});

test("nothing is enforced until a policy exists, and then only a usable one admits", async () => {
  const { cluster, user, allowUse, subject } = await start();
  const earlier = await user.create(r.pods, pod({ hostPID: true }));
  await cluster.create(r.podSecurityPolicies, securityPolicy("a"));
  await expect(user.create(r.pods, pod())).rejects.toThrow("unable to validate against any pod security policy: []");
  await allowUse(subject, "a", "extensions");
  expect(winner(await user.create(r.pods, pod({}, { "kubernetes.io/psp": "forged" })))).toBe("a");
  const patch = (body) => user.patch(r.pods, earlier.metadata, { type: "strategic", body });
  await patch({ metadata: { labels: { a: "b" } } });
  await expect(patch({ spec: { containers: [{ name: "web", image: "web:2" }] } })).rejects.toThrow("Host PID");
});

test("a policy that changes nothing comes before an earlier name", async () => {
  const changing = { readOnlyRootFilesystem: true, hostPID: true };
  const { cluster } = await start(securityPolicy("b", changing), securityPolicy("a", changing), securityPolicy("c"));
  expect(winner(await cluster.create(r.pods, pod()))).toBe("c");
  expect(winner(await cluster.create(r.pods, pod({ hostPID: true })))).toBe("a");
});

test("a controller's pods get the rights of their service account or their submitter, never the server's", async () => {
  const c = await start(securityPolicy("a"));
  const create = async (name, metadata = {}) => {
    const forged = { labels: { name }, annotations: { "berth.dev/submitter": "user" } };
    await c.user.create(
      r.replicaSetsV1beta1,
      old("ReplicaSet", { template: template({}, forged) }, { name, ...metadata }),
    );
  };
  const running = async () => {
    await c.advance(60_000);
    return (await c.cluster.list(r.pods)).items.map(({ metadata }) => metadata.labels.name).sort();
  };
  await c.allowUse(c.subject, "a");
  await create("plain");
  await create("queued", { labels: { "berth.dev/queue": "default" } });
  expect(await running()).toEqual(["queued"]);
  await c.allowUse({ kind: "ServiceAccount", name: "default", namespace }, "a");
  await c.advance(1_000_000);
  expect(await running()).toEqual(["plain", "queued"]);
});

test("a host process needs a policy that says so", async () => {
  const c = await start(securityPolicy("a", { runtimeClass: { allowedRuntimeClassNames: ["*"] } }));
  await c.cluster.create(r.runtimeClasses, { metadata: { name: "host" }, handler: "host" }).catch(() => {});
  await expect(c.cluster.create(r.pods, pod({ runtimeClassName: "host" }))).rejects.toThrow("Host processes");
  await c.cluster.create(
    r.podSecurityPolicies,
    securityPolicy("b", { runtimeClass: { allowedRuntimeClassNames: ["host"] } }),
  );
  expect(winner(await c.cluster.create(r.pods, pod({ runtimeClassName: "host" })))).toBe("b");
});

test("the seccomp annotations of a policy govern the field", async () => {
  const { cluster } = await start(
    securityPolicy(
      "a",
      {},
      {
        "seccomp.security.alpha.kubernetes.io/allowedProfileNames": "docker/default",
        "seccomp.security.alpha.kubernetes.io/defaultProfileName": "docker/default",
      },
    ),
  );
  for (const annotations of [undefined, { "seccomp.security.alpha.kubernetes.io/pod": "runtime/default" }]) {
    const { spec } = await cluster.create(r.pods, pod({}, annotations));
    expect(spec.containers[0].securityContext.seccompProfile).toEqual({ type: "RuntimeDefault" });
  }
  await expect(
    cluster.create(r.pods, pod({ securityContext: { seccompProfile: { type: "Unconfined" } } })),
  ).rejects.toThrow("not an allowed seccomp profile");
});

test.each([
  [{ seLinux: {} }, "spec.seLinux.rule: Unsupported value"],
  [{ runAsUser: { rule: "MustRunAs" } }, "spec.runAsUser.ranges: Required"],
  [{ hostPorts: [{ min: 2, max: 1 }] }, "min cannot be greater than max"],
  [{ volumes: ["disk"] }, "spec.volumes[0]: Unsupported value"],
  [{ allowedCapabilities: ["KILL"], requiredDropCapabilities: ["KILL"] }, "listed in allowedCapabilities"],
])("refuses the policy %j", async (spec, message) => {
  await expect(start(securityPolicy("a", spec))).rejects.toThrow(message);
});
