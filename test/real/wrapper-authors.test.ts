/** What the API server refuses of an AppWrapper, and whose items the operator creates. */
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { configMaps, customResourceDefinitions, roleBindings, roles } from "../../src/api/resources.ts";
import { jobItem, namespace, range, wrapper } from "../dispatch/manifests.ts";
import { embedded, manifests, MCAD, onKubernetes, soon } from "./mcad/servers.ts";

const item = (apiVersion, kind, name, body = {}, metadata = {}) => ({
  generictemplate: { apiVersion, kind, metadata: { name, ...metadata }, ...body },
});
const settings = (name) => item("v1", "ConfigMap", name);
const secret = item("v1", "Secret", "s");
const RBAC = "rbac.authorization.k8s.io";
const POLICY = "appwrapper-authors.berth.dev";

describe.each([
  { name: "berth up", start: (onEnd) => embedded([], onEnd) },
  { name: "Kubernetes 1.34", isReal: true, start: (onEnd) => onKubernetes([], onEnd, { parts: [] }) },
  {
    name: "Kubernetes 1.30",
    isReal: true,
    start: (onEnd) => onKubernetes([], onEnd, { version: "1.30.3", parts: [] }),
  },
])("on $name", ({ start, isReal }) => {
  let s, end;
  const asAuthor = (verb, manifest) => s.kubectl([verb, "--as=author", "--validate=false", "-f", "-"], manifest);
  const statusOf = async (name) => (await s.cluster.get(appWrappers, { namespace, name })).status;
  const reaches = (name, status) => soon(async () => expect(await statusOf(name)).toMatchObject(status));

  beforeAll(async () => {
    s = await start((stop) => (end = stop));
    const metadata = { namespace, name: "author" };
    const resources = ["appwrappers", "configmaps", "rolebindings", "networkpolicies", "endpoints", "mice", "mouses"];
    await s.cluster.create(roles, { metadata, rules: [{ apiGroups: ["*"], resources, verbs: ["*"] }] });
    await s.cluster.create(roleBindings, {
      metadata,
      roleRef: { apiGroup: RBAC, kind: "Role", name: "author" },
      subjects: [{ kind: "User", name: "author" }],
    });
    await s.cluster.create(customResourceDefinitions, {
      metadata: { name: "mice.example.com" },
      spec: {
        group: "example.com",
        scope: "Namespaced",
        names: { kind: "Mouse", plural: "mice" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    });
    await s.kubectl(["create", "namespace", "test1"]);
    // A new policy takes a moment to come into force.
    const probe = ["create", "--as=author", "--dry-run=server", "-f", "-"];
    await soon(() => expect(s.kubectl(probe, wrapper("probe", [secret]))).rejects.toThrow("cannot create secrets"));
  }, 60_000);
  afterAll(() => end?.());

  test.each([
    ["aw-1-k8s-job1.yaml", "spec.resources.GenericItems"],
    ["aw-1-k8s-job2.yaml", "spec.resources.Items"],
    ["aw-1-k8s-job3.yaml", "spec.resources.Items"],
  ])("MCAD's outdated %s is refused, naming %s", async (file, field) => {
    for (const mode of ["strict", "false"]) {
      const applying = s.kubectl(["apply", `--validate=${mode}`, "-f", join(MCAD, "doc/usage/examples", file)]);
      await expect(applying).rejects.toThrow(field);
    }
  });

  test.each([
    [wrapper("w", [], { priorty: 1 }), /unknown field "spec\.priorty"/],
    [wrapper("w", [], { resources: { genericItems: [secret] } }), /unknown field "spec\.resources\.genericItems"/],
    [
      wrapper("w", [settings("a"), { template: { a: 1 } }]),
      /unknown field "spec\.resources\.GenericItems\[1?\]\.template"/,
    ],
    [wrapper("w", [], { schedulingSpec: { requeuing: { time: 5 } } }), /"spec\.schedulingSpec\.requeuing\.time"/],
    [wrapper("w", [settings("a"), secret]), /"author" cannot create secrets/],
    [wrapper("w", [jobItem("a", 1, 1)]), /cannot create jobs/],
    [wrapper("w", [], { service: { spec: { ports: [{ port: 80 }] } } }), /cannot create services/],
  ])("an author is refused: case %#", async (manifest, message) => {
    await expect(asAuthor("create", manifest)).rejects.toThrow(message);
  });

  test("what an author may create is created, and cannot be changed into what they may not", async () => {
    const items = [
      ...range(30).map((i) => settings(`c${i}`)),
      item("networking.k8s.io/v1", "NetworkPolicy", "n", { spec: { podSelector: {} } }),
      item("v1", "Endpoints", "e"),
      item("example.com/v1", "Mouse", "m", {}, { annotations: { "berth.dev/resource": "mice" } }),
    ];
    await asAuthor("apply", wrapper("good", [], { resources: { Items: [], metadata: {}, GenericItems: items } }));
    await reaches("good", { state: "Running" });
    expect(await s.kubectl(["get", "mice", "-o", "name"])).toContain("/m");
    await expect(asAuthor("apply", wrapper("good", [secret]))).rejects.toThrow("cannot create secrets");
  });

  test.each([
    [
      item(`${RBAC}/v1`, "RoleBinding", "more", {
        roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "User", name: "author" }],
      }),
      isReal ? "it grants rights" : "not currently held",
    ],
    ...(isReal
      ? [
          [item("v1", "Secret", "s", {}, { annotations: { "berth.dev/resource": "configmaps" } }), "checked for"],
          [item("example.com/v1", "Mouse", "m2"), "annotate it berth.dev/resource: mice"],
        ]
      : []),
  ])("an item that the check cannot answer for fails the wrapper: case %#", async (wrapped, cause) => {
    const name = `w-${wrapped.generictemplate.metadata.name}`;
    await asAuthor("create", wrapper(name, [wrapped]));
    await reaches(name, { state: "Failed", message: expect.stringContaining(cause) });
  });

  if (!isReal) return;

  test("a wrapper that the policy has not seen waits until someone with the rights vouches for it", async () => {
    await s.kubectl(["delete", "validatingadmissionpolicybinding", POLICY]);
    await soon(() => asAuthor("create", wrapper("early", [secret, settings("early")])));
    await reaches("early", { state: "Pending", message: expect.stringContaining("berth install --crds") });
    // Creation times are whole seconds.
    const { metadata } = await s.cluster.get(appWrappers, { namespace, name: "early" });
    await soon(() => expect(Date.now()).toBeGreaterThan(Date.parse(metadata.creationTimestamp) + 1000));
    await s.kubectl(["apply", "--server-side", "-f", "-"], manifests());
    await reaches("early", { state: "Pending", message: expect.stringContaining("berth.dev/vouched=") });
    const vouch = ["annotate", "appwrapper", "early", (await statusOf("early")).message.split(" ").at(-1)];
    await soon(() => expect(s.kubectl([...vouch, "--as=author", "--dry-run=server"])).rejects.toThrow("cannot create"));
    await s.kubectl(["label", "appwrapper", "early", "a=b", "--as=author"]);
    await s.kubectl(vouch);
    await reaches("early", { state: "Running" });
    await s.cluster.get(configMaps, { namespace, name: "early" });
    expect((await statusOf("good")).state).toBe("Running");
  });

  test("a policy that only warns vouches for nobody, unless the operator is told to trust all", async () => {
    await s.kubectl([
      "patch",
      "validatingadmissionpolicybinding",
      POLICY,
      "-p",
      '{"spec":{"validationActions":["Warn"]}}',
    ]);
    await s.cluster.create(appWrappers, wrapper("late", [settings("late")]));
    await reaches("late", { state: "Pending", message: expect.stringContaining("missing or altered") });
    await s.restart(["--trust-wrapper-authors"]);
    await reaches("late", { state: "Running" });
  });
});
