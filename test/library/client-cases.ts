// What the client and the builders do on any server. They run unchanged in process, over HTTP and on real Kubernetes.
import { readFileSync } from "node:fs";
import { V1Lease, V1LeaseSpec, V1MicroTime } from "@kubernetes/client-node";
import { berthCrds, hasCondition, parseManifests } from "berth/api";
import * as apply from "berth/apply";
import * as api from "berth/client";
import { publishSlices } from "berth/driver";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { widgets } from "../../examples/library/widget-operator.ts";

const { configMaps, deployments } = api;
const { appsV1, coreV1, extract } = apply;
const [widgetDefinition] = parseManifests(readFileSync("examples/library/widgets.yaml"));
const labels = { app: "web" };
const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "web" }] } };
const deployment = (name) => ({
  metadata: { name },
  spec: { replicas: 0, selector: { matchLabels: labels }, template },
});
const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();

async function take(changes, count) {
  const taken = [];
  for await (const { type, object } of changes) if (taken.push(`${type} ${object.metadata.name}`) === count) break;
  return taken;
}

/** `open` gives a new client of one server that runs no controllers. */
export function clientCases(open: (options?: api.ClientOptions) => Promise<api.Client>) {
  let count = 0;
  async function fresh(options: api.ClientOptions = {}) {
    const namespace = `case-${++count}`;
    const client = await open({ namespace, ...options });
    onTestFinished(() => client.close());
    await client.create(api.namespaces, { metadata: { name: namespace } });
    return { client, namespace };
  }

  beforeAll(async () => {
    await using client = await open();
    for (const definition of [widgetDefinition, berthCrds[0]]) {
      const { metadata } = await client.apply(definition, { force: true });
      await client.waitFor(api.customResourceDefinitions, metadata, (stored) => hasCondition(stored, "Established"));
    }
    await vi.waitFor(
      () => Promise.all([client.list(widgets), client.resourceOf(apply.appWrapper("a").toJSON())]),
      10_000,
    );
  });

  test("an object is created, read, listed, changed and deleted", async () => {
    const { client, namespace } = await fresh();
    const created = await client.create(configMaps, { metadata: { name: "a", labels }, data: { k: "1" } });
    expect(created).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", metadata: { namespace } });
    expect(await client.get(configMaps, "a")).toStrictEqual(created);
    await client.create(configMaps, { metadata: { generateName: "b-" } });
    expect((await client.list(configMaps, { namespace, labelSelector: "app=web" })).items).toStrictEqual([created]);
    expect((await client.update(configMaps, { ...created, data: { k: "2" } })).data).toEqual({ k: "2" });
    await client.delete(configMaps, "a", { dryRun: true });
    await client.delete(configMaps, created.metadata);
    expect(await client.get(configMaps, "a").catch(api.ignoreNotFound)).toBeUndefined();
    await client.deleteCollection(configMaps);
    expect((await client.list(configMaps, { namespace })).items).toEqual([]);
  });

  test("replies are the caller's to change, and inputs are read at once", async () => {
    const { client } = await fresh();
    const input = { metadata: { name: "a" }, data: { k: "1" } };
    const creating = client.create(configMaps, input);
    input.data.k = "changed";
    const created: any = await creating;
    created.data.k = "changed";
    expect(input.metadata).toEqual({ name: "a" });
    expect((await client.get(configMaps, "a")).data).toEqual({ k: "1" });
  });

  test.each([
    [
      { type: "merge", body: { data: { a: null, c: "3" } } },
      { b: "2", c: "3" },
    ],
    [{ type: "strategic", body: { data: { $patch: "replace", c: "3" } } }, { c: "3" }],
    [
      { type: "json", body: [{ op: "move", from: "/data/a", path: "/data/c" }] },
      { b: "2", c: "1" },
    ],
  ])("the patch %j", async (patch: any, data) => {
    const { client } = await fresh();
    await client.create(configMaps, { metadata: { name: "a" }, data: { a: "1", b: "2" } });
    expect((await client.patch(configMaps, "a", patch)).data).toEqual(data);
  });

  test("status and scale are written apart from the object", async () => {
    const { client } = await fresh();
    const created = await client.create(deployments, deployment("a"));
    const updated = await client.updateStatus(deployments, {
      ...created,
      spec: { ...created.spec, paused: true },
      status: { replicas: 3 },
    });
    expect([updated.spec.paused, updated.status.replicas]).toEqual([undefined, 3]);
    await client.patchStatus(deployments, "a", { type: "merge", body: { status: { updatedReplicas: 1 } } });
    const applied = await client.applyStatus(appsV1.deployment("a").withStatus({ readyReplicas: 2 }));
    expect(applied.status).toEqual({ replicas: 3, updatedReplicas: 1, readyReplicas: 2 });
    expect(extract(applied, "berth-client", "status").toJSON().status).toEqual({ readyReplicas: 2 });
    expect(await client.call(deployments, "a", { method: "GET", subresource: "scale" })).toMatchObject({
      kind: "Scale",
      status: { replicas: 3 },
    });
  });

  test.each([
    [api.NotFoundError, 404, (client) => client.get(configMaps, "none")],
    [
      api.NotFoundError,
      404,
      (client) => client.apply({ apiVersion: "example.com/v9", kind: "None", metadata: { name: "a" } }),
    ],
    [api.NotFoundError, 404, (client) => client.list({ ...widgets, plural: "nones" })],
    [api.AlreadyExistsError, 409, (client) => client.create(configMaps, { metadata: { name: "a" } })],
    [api.ConflictError, 409, (client) => client.update(configMaps, { metadata: { name: "a", resourceVersion: "1" } })],
    [api.ConflictError, 409, (client) => client.delete(configMaps, "a", { preconditions: { uid: "other" } })],
    [api.InvalidError, 422, (client) => client.create(configMaps, { metadata: { name: "A_" } })],
    [api.InvalidError, 422, (client) => client.create(widgets, { metadata: { name: "a" }, spec: { size: 11 } })],
    [api.BadRequestError, 400, (client) => client.list(configMaps, { labelSelector: "a in" })],
    [api.BadRequestError, 400, (client) => client.get(configMaps, "")],
    [api.BadRequestError, 400, (client) => client.patch(configMaps, "a", { data: {} })],
    [
      api.BadRequestError,
      400,
      (client) => client.create(configMaps, { metadata: { name: "b" }, dta: {} }, { fieldValidation: "Strict" }),
    ],
    [api.BadRequestError, 400, (client) => client.watch(configMaps, { labelSelector: "a in" }).next()],
    [api.BadRequestError, 400, (client) => client.informer(configMaps, { labelSelector: "a in" })],
    [api.ForbiddenError, 403, (client) => client.delete(api.namespaces, "default")],
  ])("refusal %# has its class", async (type, code, call) => {
    const { client } = await fresh();
    await client.create(configMaps, { metadata: { name: "a" } });
    const error = await call(client).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(type);
    expect(error).toBeInstanceOf(api.ApiError);
    expect(error.code).toBe(code);
    if (error instanceof api.InvalidError) expect(error.causes[0].field).toMatch(/^(metadata.name|spec)$/);
  });

  test("a review is created like any object", async () => {
    const { client } = await fresh();
    const spec = { user: "nobody", resourceAttributes: { verb: "get", resource: "secrets" } };
    expect((await client.create(api.subjectAccessReviews, { spec })).status.allowed).toBe(false);
    expect((await client.create(api.selfSubjectReviews, {})).status.userInfo.username).toBe("admin");
  });

  test.each([
    [(client) => client.deleteCollection(configMaps, { labelSelecter: "a=b" }), 'no option "labelSelecter"'],
    [(client) => client.deleteCollection(configMaps, { labelSelector: { a: "b" } }), "labelSelector as text"],
    [(client) => client.delete(configMaps, "a", { dryrun: true }), 'no option "dryrun"'],
    [(client) => client.delete(configMaps, "a", { namespace: "other" }), 'no option "namespace"'],
    [(client) => client.delete("configmaps", "a"), "takes a resource first"],
    [(client) => client.reconcile(configMaps), "then a function"],
  ])("slip %# is refused before it does harm", async (call, message) => {
    const { client } = await fresh();
    const created = await client.create(configMaps, { metadata: { name: "a" } });
    await expect(call(client)).rejects.toThrow(message);
    expect(await client.get(configMaps, "a")).toEqual(created);
  });

  test("warnings arrive whole", async () => {
    const warnings = [];
    const { client } = await fresh({ onWarning: (text) => warnings.push(text) });
    await client.create(configMaps, { metadata: { name: "a" }, "a, 299 - b": 1, naïve: 2 } as any);
    expect(warnings).toEqual(['unknown field "a, 299 - b"', 'unknown field "naïve"']);
  });

  test("a signal stops a call before it is sent, and a watch or a wait while it lasts", async () => {
    const { client, namespace } = await fresh();
    const reason = new Error("enough");
    await expect(
      client.create(configMaps, { metadata: { name: "a" } }, { signal: AbortSignal.abort(reason) }),
    ).rejects.toBe(reason);
    const controller = new AbortController();
    const { signal } = controller;
    const pending = Promise.allSettled([
      client.watch(configMaps, { namespace, signal }).next(),
      client.waitFor(configMaps, "a", undefined, { signal }),
    ]);
    expect((await client.list(configMaps, { namespace })).items).toEqual([]);
    controller.abort(reason);
    expect(await pending).toEqual([0, 1].map(() => ({ status: "rejected", reason })));
  });

  test("a watch gives what exists and then each change, or only the changes after a version", async () => {
    const { client, namespace } = await fresh();
    const first = await client.create(configMaps, { metadata: { name: "a" } });
    const changes = client.watch(configMaps, { namespace });
    expect((await changes.next()).value).toEqual({ type: "ADDED", object: first });
    await client.create(configMaps, { metadata: { name: "b" } });
    await client.update(configMaps, { ...first, data: { k: "1" } });
    await client.delete(configMaps, "b");
    const later = ["ADDED b", "MODIFIED a", "DELETED b"];
    expect(await take(changes, 3)).toEqual(later);
    expect(
      await take(client.watch(configMaps, { namespace, resourceVersion: first.metadata.resourceVersion }), 3),
    ).toEqual(later);
  });

  test("closing a client ends its watches and refuses further calls", async () => {
    const { client, namespace } = await fresh();
    const taking = take(client.watch(configMaps, { namespace }), 1);
    await client.list(configMaps, { namespace });
    client.close();
    expect(await taking).toEqual([]);
    await expect(client.get(configMaps, "a")).rejects.toThrow("the client has been closed");
  });

  test("an informer mirrors and indexes", async () => {
    const { client, namespace } = await fresh();
    await client.create(configMaps, { metadata: { name: "a", labels } });
    using informer = await client.informer(configMaps, { namespace });
    const byApp = informer.index(({ metadata }) => metadata.labels?.app);
    expect(informer.get("a").metadata.labels).toEqual(labels);
    const seen = new Promise((resolve) => informer.subscribe((object, old) => object ?? resolve(old.metadata.name)));
    await client.create(configMaps, { metadata: { name: "b", labels } });
    await client.delete(configMaps, "a");
    expect([await seen, names(informer.list()), names([...byApp.get("web").values()])]).toEqual(["a", ["b"], ["b"]]);
  });

  test("a reconciler is retried, and is woken by what it owns", async () => {
    const errors = [];
    const { client, namespace } = await fresh({
      onError: (error: Error, doing) => errors.push(`${doing}: ${error.message}`),
    });
    const reconcile = async ({ name, object }) => {
      if (errors.length === 0) throw new Error("not yet");
      await client.apply(coreV1.configMap(name).withOwnerReferences(api.controllerReference(object)));
    };
    using _ = await client.reconcile(widgets, reconcile, { namespace, owns: [configMaps] });
    expect((await client.create(widgets, { metadata: { name: "a" }, spec: {} })).spec).toEqual({ size: 1 });
    const { uid } = (await client.waitFor(configMaps, "a")).metadata;
    await client.delete(configMaps, "a");
    await client.waitFor(configMaps, "a", ({ metadata }) => metadata.uid !== uid);
    expect(errors).toEqual([`reconciling widgets.example.com ${namespace}/a: not yet`]);
  });

  test("objects of @kubernetes/client-node are taken as they are", async () => {
    const { client } = await fresh();
    const at = "2030-01-02T03:04:05.678";
    const spec = Object.assign(new V1LeaseSpec(), {
      acquireTime: new V1MicroTime(`${at}Z`),
      renewTime: new Date(`${at}Z`),
    });
    const lease = await client.create(api.leases, Object.assign(new V1Lease(), { metadata: { name: "a" }, spec }));
    expect(lease.spec).toEqual({ acquireTime: `${at}000Z`, renewTime: `${at}000Z` });
    const event = await client.create(
      api.events,
      { metadata: { name: "a" }, involvedObject: lease.metadata, firstTimestamp: new Date(`${at}Z`) },
      { fieldValidation: "Ignore" },
    );
    expect(event.firstTimestamp).toBe("2030-01-02T03:04:05Z");
    const _from = [{ podSelector: { matchLabels: labels } }];
    const policy = await client.create(api.networkPolicies, {
      metadata: { name: "a" },
      spec: { ingress: [{ _from }] },
    } as any);
    expect(policy.spec.ingress).toEqual([{ from: _from }]);
    const data = JSON.parse('{"_from":"a","_default":"b","__proto__":"c"}');
    const stored = await client.create(configMaps, { metadata: { name: "a" }, data });
    expect(new Map(Object.entries(stored.data))).toEqual(new Map(Object.entries(data)));
  });

  test("an AppWrapper is applied, zeros and all, and extracted for each manager", async () => {
    const { client, namespace } = await fresh();
    const item = apply
      .appWrapperGenericResource()
      .withDesiredAvailable(0)
      .withGenericTemplate(coreV1.configMap("inner"));
    const resources = apply.appWrapperResourceList().withGenericItems(item);
    const schedSpec = apply
      .schedulingSpecTemplate()
      .withNodeSelector({ a: "1" })
      .withRequeuing(apply.requeuingTemplate());
    const ours = apply
      .appWrapper("a", namespace)
      .withSpec(apply.appWrapperSpec().withPriority(0).withAggrResources(resources).withSchedSpec(schedSpec));
    const theirs = apply
      .appWrapper("a", namespace)
      .withLabels(labels)
      .withSpec({ schedulingSpec: { nodeSelector: { b: "2" } } });
    await client.apply(ours, { fieldManager: "ours" });
    const stored = await client.apply(theirs, { fieldManager: "theirs" });
    expect(stored.spec).toMatchObject({
      priority: 0,
      schedulingSpec: { nodeSelector: { a: "1", b: "2" }, requeuing: { timeInSeconds: 300 } },
    });
    expect(extract(stored, "ours").toJSON()).toEqual(ours.toJSON());
    expect(extract(stored, "theirs").toJSON()).toEqual(theirs.toJSON());
    expect(extract(stored, "nobody").toJSON()).toEqual(apply.appWrapper("a", namespace).toJSON());

    theirs.withSpec((spec) => spec.withPriority(5));
    await expect(client.apply(theirs, { fieldManager: "theirs" })).rejects.toThrow(api.ConflictError);
    const forced = await client.apply(theirs, { fieldManager: "theirs", force: true });
    expect([forced.spec.priority, extract(forced, "ours").toJSON().spec.priority]).toEqual([5, undefined]);
  });

  test("what is extracted from keyed lists, sets and atomic values applies again as no change", async () => {
    const { client, namespace } = await fresh();
    const container = coreV1
      .container()
      .withName("web")
      .withImage("web")
      .withArgs("a", "b")
      .withPorts({ containerPort: 80 })
      .withResources({});
    const ours = appsV1
      .deployment("a", namespace)
      .withFinalizers("example.com/ours")
      .withSpec({
        replicas: 0,
        strategy: {},
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container] } },
      });
    const containers = [
      {
        name: "web",
        ports: [{ containerPort: 80, protocol: "UDP" }],
        env: [{ name: "<a>", value: "" }],
        resources: { limits: { cpu: "1" } },
      },
      { name: "side", image: "side" },
    ];
    const theirs = appsV1
      .deployment("a", namespace)
      .withFinalizers("example.com/theirs")
      .withSpec({ template: { spec: { containers } } });
    await client.apply(ours, { fieldManager: "ours" });
    const stored = await client.apply(theirs, { fieldManager: "theirs" });
    expect(extract(stored, "ours").toJSON()).toEqual(ours.toJSON());
    expect(extract(stored, "theirs").toJSON().spec.template.spec.containers).toEqual([
      { ...containers[0], env: [{ name: "<a>" }] },
      containers[1],
    ]);
    expect(await client.apply(extract(stored, "ours"), { fieldManager: "ours" })).toEqual(stored);

    const edited = extract(stored, "ours");
    edited.get("spec").get("template").get("spec").get("containers")[0].withImage("web:2");
    expect(
      (await client.apply(edited, { fieldManager: "ours" })).spec.template.spec.containers.map(({ image }) => image),
    ).toEqual(["web:2", "side"]);
  });

  test("a custom kind has builders from its definition, and can be extracted without", async () => {
    const { client, namespace } = await fresh();
    const widget = apply.builderFor<any>(widgetDefinition);
    const ours = widget("a", namespace).withSpec((spec) => spec.withTags("x").withTags("y"));
    await client.apply(ours);
    const stored = await client.apply(
      widgets,
      { metadata: { name: "a" }, spec: { size: 2, tags: ["z"] } },
      { fieldManager: "theirs" },
    );
    expect(stored.spec.tags.toSorted()).toEqual(["x", "y", "z"]);
    for (const owned of [widget.extract(stored, "berth-client"), extract(stored, "berth-client")])
      expect(owned.toJSON()).toEqual(ours.toJSON());
  });

  test("a pool is published in slices, left alone, refused whole, shrunk and withdrawn", async () => {
    const { client, namespace: nodeName } = await fresh();
    await client.create(api.nodes, { metadata: { name: nodeName } });
    const devices = Array.from({ length: 130 }, (_, i) => ({
      name: `gpu-${i}`,
      capacity: { memory: { value: "1024Mi" } },
    }));
    const publish = async (devices) => {
      await publishSlices(client, { driver: "gpu.example.com", nodeName, devices });
      return stored();
    };
    const stored = async () =>
      (await client.list(api.resourceSlices, { fieldSelector: `spec.nodeName=${nodeName}` })).items;
    const shape = (slices) =>
      slices.map(({ spec }) => [spec.devices.length, spec.pool.generation, spec.pool.resourceSliceCount]);
    const first = await publish(devices);
    expect(shape(first)).toEqual([
      [128, 1, 2],
      [2, 1, 2],
    ]);
    expect(first[0].metadata.ownerReferences).toMatchObject([{ kind: "Node", name: nodeName, controller: true }]);
    expect(await publish(devices)).toEqual(first);
    await expect(publish([...devices, { name: "Bad!" }])).rejects.toThrow(api.InvalidError);
    expect(await stored()).toEqual(first);
    expect(shape(await publish(devices.slice(0, 3)))).toEqual([[3, 2, 1]]);
    expect(await publish([])).toEqual([]);
  });
}
