import { expect } from "vitest";
import {
  clusterRoles,
  configMaps,
  customResourceDefinitions,
  events,
  namespaces,
  persistentVolumeClaims,
  pods,
  resourceQuotas,
  serviceAccounts,
  services,
} from "../../../src/api/resources.ts";
import { condition, type Story, template } from "../support/world.ts";

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, blockOwnerDeletion = true) => ({
  apiVersion,
  kind,
  name,
  uid,
  blockOwnerDeletion,
});
const map = (name, ownerReferences = [], finalizers = []) => ({ metadata: { name, ownerReferences, finalizers } });
const maps = async (w) => (await w.names(configMaps)).filter((name) => name !== "kube-root-ca.crt");
const HOLD = ["example.com/hold"];
const FOREGROUND = { propagationPolicy: "Foreground" };
const pod = (name, resources, spec = {}) => ({
  metadata: { name },
  spec: { ...template().spec, containers: [{ name: "main", image: "v1", resources }], ...spec },
});

export const housekeepingStories: Story[] = [
  {
    name: "a dependent lives as long as any of its owners",
    async run(w) {
      const owners = [await w.create(configMaps, map("a")), await w.create(configMaps, map("b"))];
      const child = await w.create(
        configMaps,
        map(
          "child",
          owners.map((owner) => ownedBy(owner)),
        ),
      );
      await w.create(configMaps, map("grandchild", [ownedBy(child)]));
      await w.delete(configMaps, "a");
      expect((await w.get(configMaps, "child")).metadata.ownerReferences).toMatchObject([{ name: "b" }]);
      await w.delete(configMaps, "b");
      expect(await maps(w)).toEqual([]);
    },
  },
  {
    name: "an owner is known by its uid, and only within the namespace",
    async run(w) {
      const owner = await w.create(configMaps, map("owner"));
      await w.create(configMaps, map("impostor", [{ ...ownedBy(owner), uid: "00000000-0000-0000-0000-000000000000" }]));
      const abroad = await w.cluster.create(configMaps, { metadata: { namespace: "default", name: w.namespace } });
      await w.create(configMaps, map("foreign", [ownedBy(abroad)]));
      await w.create(configMaps, map("unknown", [{ ...ownedBy(abroad), apiVersion: "example.com/v1", uid: "1" }]));
      expect(await maps(w)).toEqual(["owner", "unknown"]);
    },
  },
  {
    name: "a cluster-scoped object can own, but cannot be owned from a namespace",
    async run(w) {
      const owner = await w.create(configMaps, map("owner"));
      const role = await w.create(clusterRoles, map(w.namespace, [ownedBy(owner)]));
      await w.create(configMaps, map("child", [ownedBy(role)]));
      await w.delete(configMaps, "owner");
      expect(await maps(w)).toEqual(["child"]);
      await w.delete(clusterRoles, w.namespace);
      expect(await maps(w)).toEqual([]);
    },
  },
  {
    name: "foreground deletion waits only for dependents that block",
    async run(w) {
      const owner = await w.create(configMaps, map("owner"));
      await w.create(configMaps, map("blocking", [ownedBy(owner)], HOLD));
      await w.create(configMaps, map("loose", [ownedBy(owner, false)], HOLD));
      await w.delete(configMaps, "owner", FOREGROUND);
      expect(await maps(w)).toEqual(["blocking", "loose", "owner"]);
      await w.patch(configMaps, "blocking", { metadata: { finalizers: null } });
      expect(await maps(w)).toEqual(["loose"]);
    },
  },
  {
    name: "a cycle of owners is deleted in the foreground",
    async run(w) {
      const first = await w.create(configMaps, map("first"));
      const second = await w.create(configMaps, map("second", [ownedBy(first)]));
      await w.patch(configMaps, "first", { metadata: { ownerReferences: [ownedBy(second)] } });
      await w.delete(configMaps, "first", FOREGROUND);
      expect(await maps(w)).toEqual([]);
    },
  },
  {
    name: "custom kinds installed later are collected, and so are their dependents when the kind goes",
    isVirtualOnly: true,
    async run(w) {
      const widgets = { group: "example.com", version: "v1", kind: "Widget", plural: "widgets", namespaced: true };
      const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
      const spec = {
        group: widgets.group,
        scope: "Namespaced",
        names: { kind: widgets.kind, plural: widgets.plural },
        versions,
      };
      await w.create(customResourceDefinitions, { metadata: { name: "widgets.example.com" }, spec });
      const widget = (...args) => w.create(widgets, { apiVersion: "example.com/v1", kind: "Widget", ...map(...args) });
      await widget("owned", [ownedBy(await w.create(configMaps, map("owner")))]);
      await w.create(configMaps, map("child", [ownedBy(await widget("owning"))]));
      await w.delete(configMaps, "owner");
      expect([await w.names(widgets), await maps(w)]).toEqual([["owning"], ["child"]]);
      await w.delete(customResourceDefinitions, "widgets.example.com");
      expect(await maps(w)).toEqual([]);
    },
  },
  {
    name: "a namespace is emptied, pods first, and says what holds it",
    isVirtualOnly: true,
    async run(w) {
      await w.create(configMaps, map("held", [], HOLD));
      await w.create(pods, pod("one"));
      await w.start();
      await w.delete(namespaces, w.namespace);
      expect((await w.get(configMaps, "held")).metadata.deletionTimestamp).toBeUndefined();
      await w.reap();
      expect(condition(await w.get(namespaces, w.namespace), "NamespaceFinalizersRemaining")).toMatchObject({
        status: "True",
        message: "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances",
      });
      await w.patch(configMaps, "held", { metadata: { finalizers: null } });
      expect([await w.get(namespaces, w.namespace), await w.names(serviceAccounts)]).toEqual([undefined, []]);
    },
  },
  {
    name: "the default account and the root certificate come back",
    async run(w) {
      const { data } = await w.get(configMaps, "kube-root-ca.crt");
      await w.delete(serviceAccounts, "default");
      await w.patch(configMaps, "kube-root-ca.crt", { data: { extra: "x" } });
      expect([await w.names(serviceAccounts), (await w.get(configMaps, "kube-root-ca.crt")).data]).toEqual([
        ["default"],
        data,
      ]);
    },
  },
  {
    name: "a quota reports what is used within its scope",
    async run(w) {
      const used = async (name) => (await w.get(resourceQuotas, name)).status.used;
      const gpu = { "nvidia.com/gpu": "2" };
      await w.create(
        pods,
        pod("a", { requests: { cpu: "500m", memory: "1Gi", ...gpu }, limits: { cpu: "1", ...gpu } }),
      );
      await w.create(pods, pod("b", { limits: { cpu: "1", memory: "512Mi" } }, { activeDeadlineSeconds: 600 }));
      await w.create(services, { metadata: { name: "web" }, spec: { type: "NodePort", ports: [{ port: 80 }] } });
      const hard = {
        pods: "9",
        "count/pods": "9",
        cpu: "9",
        "requests.memory": "9Gi",
        "limits.cpu": "9",
        "requests.nvidia.com/gpu": "8",
        "services.nodeports": "3",
        "count/jobs.batch": "1",
        "count/nothing.example.com": "1",
      };
      await w.create(resourceQuotas, { metadata: { name: "all" }, spec: { hard } });
      await w.create(resourceQuotas, {
        metadata: { name: "timed" },
        spec: { hard: { cpu: "9" }, scopes: ["Terminating"] },
      });
      expect(await used("all")).toEqual({
        pods: "2",
        "count/pods": "2",
        cpu: "1500m",
        "requests.memory": "1536Mi",
        "limits.cpu": "2",
        "requests.nvidia.com/gpu": "2",
        "services.nodeports": "1",
        "count/jobs.batch": "0",
      });
      expect(await used("timed")).toEqual({ cpu: "1" });
      await w.end(0, (one) => one.metadata.name === "a");
      expect(await used("all")).toMatchObject({
        pods: "1",
        "count/pods": "2",
        cpu: "1",
        "requests.nvidia.com/gpu": "0",
      });
    },
  },
  {
    name: "a quota counts storage by class",
    async run(w) {
      const storage = {
        accessModes: ["ReadWriteOnce"],
        storageClassName: "fast",
        resources: { requests: { storage: "2Gi" } },
      };
      await w.create(persistentVolumeClaims, { metadata: { name: "data" }, spec: storage });
      const used = {
        "requests.storage": "2Gi",
        "fast.storageclass.storage.k8s.io/persistentvolumeclaims": "1",
        "slow.storageclass.storage.k8s.io/requests.storage": "0",
      };
      await w.create(resourceQuotas, { metadata: { name: "all" }, spec: { hard: used } });
      expect((await w.get(resourceQuotas, "all")).status.used).toEqual(used);
    },
  },
  {
    name: "an aggregated role gathers and loses rules",
    isVirtualOnly: true,
    async run(w) {
      const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
      const labels = { gather: "true" };
      await w.create(clusterRoles, {
        metadata: { name: "sum" },
        aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] },
      });
      for (const name of ["one", "two"]) await w.create(clusterRoles, { metadata: { name, labels }, rules });
      expect((await w.get(clusterRoles, "sum")).rules).toEqual(rules);
      await w.delete(clusterRoles, "one");
      await w.patch(clusterRoles, "two", { metadata: { labels: null } });
      expect((await w.get(clusterRoles, "sum")).rules ?? []).toEqual([]);
    },
  },
  {
    name: "an Event expires an hour after its last write",
    isVirtualOnly: true,
    async run(w) {
      await w.create(events, { metadata: { name: "seen" }, involvedObject: { namespace: w.namespace }, count: 1 });
      await w.pass(3_000_000);
      await w.patch(events, "seen", { count: 2 });
      await w.pass(3_599_000);
      expect(await w.names(events)).toEqual(["seen"]);
      await w.pass(1000);
      expect(await w.names(events)).toEqual([]);
    },
  },
];
