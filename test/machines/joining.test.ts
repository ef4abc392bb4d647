import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { INVITE_PATH, JOIN_PATH } from "../../src/api/berth/joining.ts";
import { SUBMITTER_ANNOTATION } from "../../src/api/berth/names.ts";
import * as kinds from "../../src/api/resources.ts";
import { certificateKubeconfig } from "../../src/client/kubeconfig.ts";
import { join } from "../../src/node/agent/membership.ts";
import { loadCredentials } from "../../src/server/access/credentials.ts";
import { eventually } from "../node/support.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";
import { scratch } from "../support/real-cluster.ts";
import { at, enrol, invite } from "./support.ts";

const { configMaps, events, leases, nodes, pods, resourceClaims, resourceSlices, secrets, serviceAccounts } = kinds;
const bare = (options?) => testCluster({ controllers: "serviceaccount", ...options });
const clientOf = (c, member) =>
  c.remote(certificateKubeconfig({ server: c.url, "certificate-authority-data": btoa(member.ca) }, "node", member));

describe("a token", () => {
  test("admits one machine, with its labels and taints, and is not stored", async () => {
    const c = await bare();
    const line = await invite(c);
    expect(JSON.stringify(await c.cluster.list(secrets))).not.toContain(line.token);
    const taints = [{ key: "team", value: "a", effect: "NoSchedule" }];
    const tries = await Promise.allSettled(
      ["a", "b"].map((name) => join(line, { name, labels: { rack: "1" }, taints })),
    );
    expect(tries.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect((await c.cluster.list(nodes)).items).toMatchObject([
      { metadata: { labels: { rack: "1" } }, spec: { taints: expect.arrayContaining(taints) } },
    ]);
  });

  test("expires, and is good for nothing but joining", async () => {
    const c = await bare();
    const line = await invite(c, 60);
    const headers = { authorization: `Bearer ${line.token}` };
    expect((await send(c, "GET", "/api/v1/nodes", { anonymous: true, headers })).status).toBe(401);
    expect((await send(c, "POST", JOIN_PATH, { anonymous: true, body: {} })).status).toBe(401);
    await c.advance(60_000);
    await expect(join(line, { name: "a" })).rejects.toThrow("wrong, used or expired");
    await invite(c);
    expect((await c.cluster.list(secrets, { namespace: "kube-system" })).items).toHaveLength(1);
  });

  test("is not sent to a server with another authority", async () => {
    const [c, other] = [await bare(), await bare()];
    await expect(join({ ...(await invite(c)), server: other.url }, { name: "a" })).rejects.toThrow("was not sent");
  });

  test.each([
    [{ name: "taken" }, 409],
    [{ name: "Not A Name" }, 400],
    [{ labels: { "node-restriction.kubernetes.io/trusted": "yes" } }, 400],
    [{ labels: { "kubernetes.io/hostname": "taken" } }, 400],
    [{ labels: { a: 1 } }, 400],
    [{ labels: "a" }, 400],
    [{ taints: 7 }, 400],
    [{ taints: [{ key: "a", effect: "Bad" }] }, 422],
    [{ publicKey: "none" }, 400],
  ])("survives the refusal of %j", async (change, status) => {
    const c = await bare();
    await c.cluster.create(nodes, { metadata: { name: "taken" } });
    const line = await invite(c);
    const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const body = { name: "a", publicKey: publicKey.export({ type: "spki", format: "pem" }), ...change };
    const headers = { authorization: `Bearer ${line.token}` };
    expect((await send(c, "POST", JOIN_PATH, { anonymous: true, headers, body })).status).toBe(status);
    await join(line, { name: "a" });
  });
});

test("the server's certificate is issued again for a new address, under the same authority", async () => {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  const first = await loadCredentials(dir);
  const second = await loadCredentials(dir, ["127.0.0.9"]);
  expect(new X509Certificate(second.server.cert).checkIP("127.0.0.9")).toBeDefined();
  expect({ ...second, server: first.server }).toEqual(first);
  expect(await loadCredentials(dir, ["127.0.0.9"])).toEqual(second);
});

async function twoNodes() {
  const c = await bare();
  const member = await enrol(c, "mine", { taints: [{ key: "team", effect: "NoSchedule" }] });
  await enrol(c, "other");
  for (const name of ["mine", "other"]) {
    const container = { name: "c", image: "i", envFrom: [{ secretRef: { name } }, { configMapRef: { name } }] };
    const spec = { nodeName: name, containers: [container], resourceClaims: [{ name: "c", resourceClaimName: name }] };
    await c.cluster.create(pods, { metadata: at(name), spec });
    for (const kind of [secrets, configMaps]) await c.cluster.create(kind, { metadata: at(name) });
    await c.cluster.create(resourceClaims, { metadata: at(name), spec: {} });
    await c.cluster.create(resourceSlices, slice(name, name, name));
  }
  await c.cluster.create(secrets, { metadata: at("mine", "kube-system") });
  return { c, member, node: clientOf(c, member) };
}

const slice = (name, nodeName, pool) => ({
  metadata: { name },
  spec: { nodeName, driver: "gpu.example.com", pool: { name: pool, generation: 1, resourceSliceCount: 1 } },
});
const merge = (node, kind, name, body, subresource?) =>
  node.patch(kind, name, { type: "merge", body }, { subresource });
const tokenFor = (node, spec) =>
  node.call(serviceAccounts, at("default"), { method: "POST", subresource: "token", body: { spec } });

/** Each is allowed for the node's own name, and refused for another's. */
const BY_NAME = {
  "reads a Node": (node, name) => node.get(nodes, { name }),
  "reports a Node's status": (node, name) => merge(node, nodes, { name }, { status: { phase: "Running" } }, "status"),
  "holds a Lease": (node, name) => node.create(leases, { metadata: at(name, "kube-node-lease") }),
  "lists a node's pods": (node, name) => node.list(pods, { fieldSelector: `spec.nodeName=${name}` }),
  "reads a pod": (node, name) => node.get(pods, at(name)),
  "reports a pod's status": (node, name) => merge(node, pods, at(name), { status: { phase: "Running" } }, "status"),
  "reads a pod's Secret": (node, name) => node.get(secrets, at(name)),
  "reads a pod's ConfigMap": (node, name) => node.get(configMaps, at(name)),
  "reads a pod's claim": (node, name) => node.get(resourceClaims, at(name)),
  "gets a pod's token": (node, name) => tokenFor(node, { boundObjectRef: { apiVersion: "v1", kind: "Pod", name } }),
  "records a pod's event": (node, name) =>
    node.create(events, { metadata: at("e"), involvedObject: { kind: "Pod", ...at(name) } }),
  "publishes a node's slice": (node, name) => node.create(resourceSlices, slice("a", name, "mine")),
  "publishes a pool's slice": (node, name) => node.create(resourceSlices, slice("b", "mine", name)),
  "deletes a slice": (node, name) => node.delete(resourceSlices, { name }),
  "deletes a pod": (node, name) => node.delete(pods, at(name)),
};

const onSelf = (body, subresource?) => (node) => merge(node, nodes, { name: "mine" }, body, subresource);
const onOwnPod = (body, subresource?) => (node) => merge(node, pods, at("mine"), body, subresource);
const NEVER = {
  "lists all pods": (node) => node.list(pods),
  "lists the pods of other nodes": (node) => node.list(pods, { fieldSelector: "spec.nodeName!=mine" }),
  "lists Nodes": (node) => node.list(nodes),
  "lists Secrets": (node) => node.list(secrets, { namespace: "default", fieldSelector: "metadata.name=mine" }),
  "reads a namesake of its Secret": (node) => node.get(secrets, at("mine", "kube-system")),
  "creates a Node": (node) => node.create(nodes, { metadata: { name: "third" } }),
  "deletes its Node": (node) => node.delete(nodes, { name: "mine" }),
  "creates a pod": (node) => node.create(pods, { metadata: at("p"), spec: { nodeName: "mine", containers: [] } }),
  "gets an unbound token": (node) => tokenFor(node, {}),
  "labels itself": onSelf({ metadata: { labels: { team: "a" } } }),
  "labels itself through its status": onSelf({ metadata: { labels: { team: "a" } } }, "status"),
  "takes another's hostname": onSelf({ metadata: { labels: { "kubernetes.io/hostname": "other" } } }),
  "calls itself simulated": onSelf({ metadata: { annotations: { "berth.dev/simulated": "true" } } }),
  "drops its taint": onSelf({ spec: { taints: [] } }),
  "edits its pod": onOwnPod({ spec: { activeDeadlineSeconds: 1 } }),
  "forges a submitter": onOwnPod({ metadata: { annotations: { [SUBMITTER_ANNOTATION]: "admin" } } }, "status"),
  "relabels its pod": onOwnPod({ metadata: { labels: { app: "web" } } }, "status"),
  "points its pod at a claim": onOwnPod(
    { status: { resourceClaimStatuses: [{ name: "c", resourceClaimName: "other" }] } },
    "status",
  ),
};

const outcomeOf = (call) =>
  call.then(
    () => "allowed",
    (error) => error.reason,
  );

test("a node reaches its own objects and no others", async () => {
  const { c, member, node } = await twoNodes();
  for (const [what, act] of Object.entries(NEVER)) expect.soft(await outcomeOf(act(node)), what).toBe("Forbidden");
  for (const [what, act] of Object.entries(BY_NAME)) {
    const outcomes = [await outcomeOf(act(node, "other")), await outcomeOf(act(node, "mine"))];
    expect.soft(outcomes, what).toEqual(["Forbidden", "allowed"]);
  }
  const asNode = { ...c, credentials: { ...c.credentials, admin: { cert: member.cert, key: member.key } } };
  expect((await send(asNode, "POST", INVITE_PATH, { body: { seconds: 60 } })).status).toBe(403);
  await c.cluster.delete(pods, at("mine"), { gracePeriodSeconds: 0 });
  expect(await outcomeOf(node.get(secrets, at("mine")))).toBe("Forbidden");
});

test("deleting a Node ends its watches and its credentials, even if the name is used again", async () => {
  const { c, node } = await twoNodes();
  const seen = [];
  const own = { fieldSelector: "spec.nodeName=mine", resourceVersion: "", signal: new AbortController().signal };
  const watching = node.watch(pods, own, (event) => seen.push(event)).catch(() => {});
  await eventually(() => expect(seen).toHaveLength(1));
  await c.cluster.delete(nodes, { name: "mine" });
  await watching;
  const successor = clientOf(c, await enrol(c, "mine"));
  expect(await outcomeOf(successor.get(secrets, at("mine")))).toBe("allowed");
  expect(await outcomeOf(node.get(secrets, at("mine")))).toBe("Forbidden");
});
