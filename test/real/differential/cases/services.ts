/** Address and port allocation, and eviction. */
import { ipAddresses, podDisruptionBudgets, pods, serviceCIDRs, services } from "../../../../src/api/resources.ts";
import { pod, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";

const service = (name, spec = {}) => ({
  metadata: { name },
  spec: { selector: { app: "web" }, ports: [{ port: 80 }], ...spec },
});
const twoProtocols = (tcp, udp) => [
  { name: "tcp", port: 53, nodePort: tcp },
  { name: "udp", port: 53, protocol: "UDP", nodePort: udp },
];
const sharing = { pick: ({ spec }) => [spec, new Set(spec.ports?.map(({ nodePort }) => nodePort)).size] };

const POLICIES = [undefined, "SingleStack", "PreferDualStack", "RequireDualStack"];
const FAMILIES = [undefined, ["IPv4"], ["IPv6"], ["IPv4", "IPv6"], ["IPv6", "IPv4"]];
const SHAPES = [
  {},
  { clusterIP: "None" },
  { clusterIP: "None", selector: null },
  { clusterIP: "2001:db8::1" },
  { clusterIP: "10.96.0.9", clusterIPs: ["10.96.0.9", "2001:db8::1"] },
];
const TYPES = [
  { type: "ClusterIP" },
  { type: "NodePort" },
  { type: "LoadBalancer", externalTrafficPolicy: "Local" },
  { type: "LoadBalancer", allocateLoadBalancerNodePorts: false },
  { type: "ExternalName", externalName: "example.com" },
  { type: "ClusterIP", clusterIP: "None" },
];

const evict = (api: Api, name: string, more = {}, query = "") =>
  api.post(
    api.path(pods, `${name}/eviction${query}`),
    { apiVersion: "policy/v1", kind: "Eviction", metadata: { name }, ...more },
    { message: true },
  );

async function runPod(api: Api, name: string, phase: string, ready: string) {
  await api.post(api.path(pods), pod(name, { nodeName: "node-1" }, { labels: { app: "web" } }), UNCHECKED);
  await api.patch(
    "merge",
    api.path(pods, `${name}/status`),
    { status: { phase, conditions: [{ type: "Ready", status: ready }] } },
    UNCHECKED,
  );
}

export const scenarios: Scenario[] = [
  {
    name: "service IP families",
    async run(api) {
      for (const shape of SHAPES)
        for (const ipFamilyPolicy of POLICIES)
          for (const ipFamilies of FAMILIES)
            await api.post(
              `${api.path(services)}?dryRun=All`,
              service("web", { ...shape, ipFamilyPolicy, ipFamilies }),
              {
                label: JSON.stringify({ ...shape, ipFamilyPolicy, ipFamilies }),
              },
            );
    },
  },
  {
    name: "service type changes",
    async run(api) {
      for (const [i, from] of TYPES.entries()) {
        const path = api.path(services, `web-${i}`);
        const { body } = await api.post(api.path(services), service(`web-${i}`, from));
        const pick = ({ spec }) => [
          spec,
          spec.clusterIP === body.spec.clusterIP,
          spec.ports[0].nodePort === body.spec.ports[0].nodePort && spec.ports[0].nodePort !== undefined,
        ];
        for (const to of TYPES) {
          const label = `${JSON.stringify(from)} to ${JSON.stringify(to)}`;
          await api.put(`${path}?dryRun=All`, service(`web-${i}`, to), { label: `put ${label}`, pick });
          await api.patch("merge", `${path}?dryRun=All`, { spec: to }, { label: `patch ${label}`, pick });
        }
      }
    },
  },
  {
    name: "service addresses and ports by request",
    async run(api) {
      const create = (name, spec) => api.post(api.path(services), service(name, spec), sharing);
      const fixed = { type: "NodePort", clusterIP: "10.96.0.77", ports: [{ port: 80, nodePort: 30_007 }] };
      await create("first", fixed);
      await api.until(api.path(ipAddresses, fixed.clusterIP));
      await api.get(api.path(ipAddresses, fixed.clusterIP), { pick: ({ metadata, spec }) => [metadata.labels, spec] });
      await create("first", {});
      await create("same-ip", { clusterIP: fixed.clusterIP });
      await create("same-port", { ...fixed, clusterIP: undefined });
      for (const clusterIP of ["10.97.0.1", "10.96.0.0", "10.96.255.255", "10.96.0.1", "nonsense"])
        await create("odd-ip", { clusterIP });
      await create("low-port", { type: "NodePort", ports: [{ port: 80, nodePort: 80 }] });
      await create("shared", { type: "NodePort", ports: twoProtocols() });
      await create("shared-by-request", { type: "NodePort", ports: twoProtocols(undefined, 30_008) });
      await create("apart", { type: "NodePort", ports: twoProtocols(30_009, 30_010) });
      await api.patch("merge", api.path(services, "first"), { spec: { clusterIP: "10.96.0.78" } });
      await api.patch("merge", api.path(services, "first"), { spec: { ports: [{ port: 80, nodePort: 30_008 }] } });
      await api.delete(api.path(services, "first"), undefined, UNCHECKED);
      await create("again", fixed);
      await api.send("DELETE", api.path(services), UNCHECKED);
    },
  },
  {
    name: "service objects of the system",
    async run(api) {
      const pick = ({ metadata, spec, status }) => [
        metadata.labels,
        { ...spec, ports: spec.ports?.map((port) => ({ ...port, targetPort: 0 })) },
        status,
      ];
      await api.get("/api/v1/namespaces/default/services/kubernetes", { pick });
      await api.get(api.path(serviceCIDRs, "kubernetes"), { pick });
    },
  },
  {
    name: "eviction",
    async run(api) {
      const budget = (name) => ({
        metadata: { name },
        spec: { minAvailable: 2, selector: { matchLabels: { app: "web" } } },
      });
      const path = api.path(podDisruptionBudgets, "web");
      const setStatus = (status) => api.patch("merge", `${path}/status`, { status }, UNCHECKED);
      const pick = ({ metadata, status }) => [metadata.deletionGracePeriodSeconds, status.conditions];
      for (const name of ["free", "a", "b"]) await runPod(api, name, "Running", "True");
      for (const name of ["sick", "sicker"]) await runPod(api, name, "Running", "False");
      await runPod(api, "pending", "Pending", "False");

      await evict(api, "missing");
      await evict(api, "free", { metadata: { name: "other" } });
      await evict(api, "free", {}, "?dryRun=All");
      await api.get(api.path(pods, "free"), { pick });
      await evict(api, "free", { deleteOptions: { gracePeriodSeconds: 7 } });
      await api.get(api.path(pods, "free"), { pick });

      await api.post(api.path(podDisruptionBudgets), budget("web"), UNCHECKED);
      for (const name of ["a", "pending", "free"]) await evict(api, name);
      await setStatus({ observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 3, desiredHealthy: 2 });
      await evict(api, "a", { deleteOptions: { dryRun: ["All"] } });
      for (const name of ["sick", "a", "b"]) await evict(api, name);
      await api.get(path, { pick: ({ status }) => status });
      await setStatus({ currentHealthy: 1 });
      await evict(api, "sicker");
      await api.patch("merge", path, { spec: { unhealthyPodEvictionPolicy: "AlwaysAllow" } }, UNCHECKED);
      await evict(api, "sicker");
      await api.post(api.path(podDisruptionBudgets), budget("second"), UNCHECKED);
      await evict(api, "b");
    },
  },
];
