import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import * as r from "../../src/api/resources.ts";
import { accountNameFor } from "../../src/model/accounts.ts";
import { accountPolicyOf } from "../../src/node/host/accounts.ts";
import { send } from "../support/http.ts";
import { hostFixture } from "./host-support.ts";
import { eventually, UNTIL_GO } from "./support.ts";

const isRoot = process.getuid() === 0;
const admin = { name: "admin", groups: ["system:masters"] };
const user = (name) => ({ name, groups: ["system:authenticated"] });

test.each([
  [0, {}, admin, { kind: "own" }],
  [0, {}, user("admin"), { kind: "other", name: "admin" }],
  [0, {}, user("colleague"), { kind: "other", name: "colleague" }],
  [0, { runAs: [["*", "guest"]] }, user("colleague"), { kind: "other", name: "guest" }],
  [0, { runAs: [["*", "guest"]] }, admin, { kind: "own" }],
  [0, { runAs: [["admin", "lab"]] }, admin, { kind: "other", name: "lab" }],
  [1000, {}, admin, { kind: "own" }],
  [1000, {}, user("colleague"), { kind: "none" }],
  [1000, { owner: "colleague" }, admin, { kind: "none" }],
  [1000, { owner: "colleague" }, user("colleague"), { kind: "own" }],
  [1000, { shareWith: ["colleague"] }, user("stranger"), { kind: "none" }],
  [1000, { shareWith: ["*"] }, user("stranger"), { kind: "own" }],
])("uid %i with %j runs the work of %j: %j", (uid, options, submitter, want) => {
  expect(accountNameFor(submitter, accountPolicyOf(options, uid))).toMatchObject(want);
});

test("root cannot be shared, and only root can change account", () => {
  expect(() => accountPolicyOf({ shareWith: ["colleague"] }, 0)).toThrow(/run as root/);
  expect(() => accountPolicyOf({ runAs: [["a", "b"]] }, 1000)).toThrow(/needs root/);
});

describe("on a node", () => {
  const accounts = isRoot
    ? {
        runAs: [
          ["colleague", "nobody"],
          ["climber", "root"],
        ],
      }
    : { shareWith: ["colleague"] };
  const h = hostFixture({ settings: { accounts } }, { controllers: "serviceaccount,clusterrole-aggregation" });
  const namespace = "default";
  // Another account's files lie outside the test's folder, and go only with their pod.
  afterEach(async () => {
    const { items } = await h.c.cluster.list(r.pods);
    await h.c.cluster.deleteCollection(r.pods, { namespace });
    await Promise.all(items.map(h.gone));
  });
  async function actingAs(name, ...roles) {
    const apiGroup = "rbac.authorization.k8s.io";
    for (const role of roles) {
      const rights = { roleRef: { apiGroup, kind: "ClusterRole", name: role }, subjects: [{ kind: "User", name }] };
      await h.c.cluster.create(r.roleBindings, { metadata: { namespace, name: `${name}-${role}` }, ...rights });
    }
    return h.c.server.context.clusterAs(user(name));
  }
  const submit = async (name, script) =>
    h.create(name, h.sh(script, { workingDir: undefined }), {}, {}, await actingAs(name, "edit", "berth:host-user"));

  test.each(["root", "daemon", "climber", "stranger"])("the work of %s is refused, with the remedy", async (name) => {
    await submit(name, "true");
    await h.until(name, {
      phase: "Failed",
      reason: "NoAccount",
      message: expect.stringMatching(/--(run-as|share-with) /),
    });
  });

  test("a colleague's job, and what enters it, has their account and a folder that goes with it", async () => {
    const pod = await submit("colleague", `touch mine && echo $(id -u) $PWD >/dev/stderr; ${UNTIL_GO}`);
    const [uid, folder] = (await h.firstLine("colleague")).split(" ");
    expect(Number(uid)).toBe(isRoot ? 65_534 : process.getuid());
    for (const tty of [false, true])
      expect((await h.enter("colleague", ["sh", "-c", "id -u >/dev/stdout"], { tty }).done).stdout.trim()).toBe(uid);
    await h.c.cluster.delete(r.pods, pod.metadata);
    await h.gone(pod);
    expect(existsSync(folder)).toBe(false);
  });

  test("a colleague's job that has ended keeps a folder outside the data folder only if it wrote there", async () => {
    await submit("colleague", "pwd");
    const folder = await h.firstLine("colleague");
    await eventually(() => expect(existsSync(dirname(folder))).toBe(!isRoot));
    const writer = h.sh("touch result; pwd", { workingDir: undefined });
    const pod = await h.create("writer", writer, {}, {}, h.c.server.context.clusterAs(user("colleague")));
    const kept = await h.firstLine("writer");
    await h.until("writer", { phase: "Succeeded" });
    if (isRoot)
      await eventually(() => expect(readFileSync(`${h.podDir(pod)}/pod.json`, "utf8")).toContain("isReleased"));
    expect(existsSync(`${kept}/result`)).toBe(true);
  });

  test.each([
    ["colleague", [], 400, /Upgrade request required/],
    ["viewer", ["view"], 403, /cannot get resource "pods\/exec"/],
    ["editor", ["edit"], 403, /cannot run processes on the host/],
    ["peer", ["edit", "berth:host-user"], 403, /runs with the rights of "colleague"/],
  ])(
    "%s with %j who enters a colleague's pod gets %i, but may ask for its log",
    async (name, roles, status, message) => {
      await submit("colleague", "echo hello");
      await h.firstLine("colleague");
      await actingAs(name, ...roles);
      const get = (path) =>
        send(h.c, "GET", `/api/v1/namespaces/default/pods/colleague/${path}`, {
          headers: { "impersonate-user": name },
        });
      expect(await get("exec?command=id&stdout=1")).toMatchObject({
        status,
        body: { message: expect.stringMatching(message) },
      });
      // This node is not the server's own, so a request that is let through finds nobody to ask.
      expect((await get("log")).status).toBe(503);
    },
  );

  test.each([
    [{ hostPID: true }, {}, "spec.hostPID"],
    [{ hostNetwork: true }, {}, "spec.hostNetwork"],
    [{ volumes: [{ name: "v", hostPath: { path: "/" } }] }, {}, "spec.volumes[0].hostPath"],
    [{}, { securityContext: { privileged: true } }, "securityContext.privileged"],
    [{}, { securityContext: { capabilities: { add: ["SYS_ADMIN"] } } }, "capabilities.add"],
    [{ securityContext: { seccompProfile: { type: "Unconfined" } } }, {}, "seccompProfile"],
    [{}, { readinessProbe: { tcpSocket: { host: "localhost", port: 1 } } }, "tcpSocket.host"],
  ])("%j %j takes the host permission once a machine runs containers", async (spec, extra, field) => {
    const editor = await actingAs("editor", "edit");
    const podSpec = { containers: [{ name: "main", image: "any", ...extra }], ...spec };
    const metadata = (name) => ({ namespace, name, labels: { "berth.dev/queue": "default" } });
    const early = await editor.create(r.pods, { metadata: metadata("early"), spec: podSpec });
    // Without a submitter, no machine will run it.
    expect(early.metadata.annotations?.["berth.dev/submitter"]).toBeUndefined();
    await h.c.cluster.create(r.nodes, {
      metadata: { name: "box", labels: { "berth.dev/container-engine": "podman" } },
    });
    const job = { metadata: metadata("late"), spec: { template: { spec: { ...podSpec, restartPolicy: "Never" } } } };
    await expect(editor.create(r.jobs, job)).rejects.toThrow(field);
    await expect(editor.create(r.pods, { metadata: metadata("late"), spec: podSpec })).rejects.toThrow(field);
    await actingAs("editor", "berth:host-user");
    expect((await editor.create(r.jobs, job)).metadata.annotations["berth.dev/submitter"]).toBe("editor");
  });
});
