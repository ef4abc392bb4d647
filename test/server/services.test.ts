import { expect, test } from "vitest";
import { ipAddresses, serviceCIDRs, services } from "../../src/api/resources.ts";
import { testCluster } from "../support/cluster.ts";

/** Besides the `kubernetes` Service, it has room for five addresses, and for five ports. */
const SMALL = { controllers: "", serviceIpRange: "10.0.0.0/29", nodePortRange: { first: 30_000, last: 30_004 } };
const at = (name) => ({ namespace: "default", name });
const service = (name, spec = {}) => ({
  metadata: at(name),
  spec: { type: "NodePort", ports: [{ port: 80 }], ...spec },
});
const held = ({ spec }) => [spec.clusterIP, spec.ports[0].nodePort];
const fill = (cluster, count) =>
  Promise.all(Array.from({ length: count }, (_, i) => cluster.create(services, service(`s${i}`))));

test("concurrent creates share out the ranges, and a deletion gives its part back", async () => {
  const { cluster } = await testCluster(SMALL);
  const made = await fill(cluster, 5);
  expect(new Set(made.flatMap(held))).toEqual(new Set([2, 3, 4, 5, 6].flatMap((n) => [`10.0.0.${n}`, 29_998 + n])));
  await expect(cluster.create(services, service("more"))).rejects.toThrow("range is full");
  await cluster.delete(services, at("s3"));
  expect(held(await cluster.create(services, service("more")))).toEqual(held(made[3]));
});

test("dry runs and refused writes take nothing", async () => {
  const { cluster } = await testCluster(SMALL);
  for (let i = 0; i < 6; i++) {
    await cluster.create(services, service("dry"), { dryRun: true });
    await expect(cluster.create(services, service("bad", { sessionAffinity: "Odd" }))).rejects.toThrow(
      "sessionAffinity",
    );
  }
  expect(await fill(cluster, 5)).toHaveLength(5);
});

test("a restart knows what is taken", async () => {
  const first = await testCluster(SMALL);
  const [clusterIP, nodePort] = held(await first.cluster.create(services, service("web")));
  await first.stop();
  const { cluster } = await testCluster({ ...SMALL, journal: first.journal });
  await expect(cluster.create(services, service("a", { clusterIP }))).rejects.toThrow("IP is already allocated");
  await expect(cluster.create(services, service("a", { ports: [{ port: 80, nodePort }] }))).rejects.toThrow(
    "port is already allocated",
  );
});

test("an update keeps what it leaves out, and a change of type releases what it no longer needs", async () => {
  const { cluster } = await testCluster(SMALL);
  const [clusterIP, nodePort] = held(await cluster.create(services, service("web")));
  expect(held(await cluster.update(services, service("web", { type: "LoadBalancer" })))).toEqual([clusterIP, nodePort]);
  expect(held(await cluster.update(services, service("web", { type: "ClusterIP" })))).toEqual([clusterIP, undefined]);
  await cluster.update(services, service("web", { type: "ExternalName", externalName: "example.com" }));
  const next = await cluster.create(services, service("next", { clusterIP, ports: [{ port: 80, nodePort }] }));
  expect(held(next)).toEqual([clusterIP, nodePort]);
});

test("a dual-stack Service gains and drops its second address", async () => {
  const { cluster } = await testCluster({ ...SMALL, serviceIpRange: "fd00::/108,10.0.0.0/24" });
  const addresses = async (write) => (await write).spec.clusterIPs;
  const [primary] = await addresses(cluster.create(services, service("web")));
  expect(primary).toMatch(/^fd00::/);
  const both = await addresses(cluster.update(services, service("web", { ipFamilyPolicy: "RequireDualStack" })));
  expect(both).toEqual([primary, expect.stringMatching(/^10\.0\.0\./)]);
  expect(await addresses(cluster.update(services, service("web", { ipFamilyPolicy: "SingleStack" })))).toEqual([
    primary,
  ]);
});

test("a ServiceCIDR adds room, and IPAddresses show who holds what", async () => {
  const plane = await testCluster(SMALL);
  const { cluster } = plane;
  await cluster.create(serviceCIDRs, { metadata: { name: "more" }, spec: { cidrs: ["10.1.0.0/24"] } });
  await cluster.create(services, service("web", { clusterIP: "10.1.0.9" }));
  const holders = async () => {
    await plane.settle();
    return (await cluster.list(ipAddresses)).items.map(
      ({ metadata, spec }) => `${metadata.name} ${spec.parentRef.name}`,
    );
  };
  expect(await holders()).toEqual(["10.0.0.1 kubernetes", "10.1.0.9 web"]);
  await cluster.delete(services, at("web"));
  await cluster.delete(services, at("kubernetes"));
  expect(await holders()).toEqual(["10.0.0.1 kubernetes"]);
});

test.each([
  { serviceIpRange: "10.0.0.0" },
  { serviceIpRange: "10.0.0.0/31" },
  { serviceIpRange: "10.0.0.0/24,10.1.0.0/24" },
])("%j is refused at start", async (options) => {
  await expect(testCluster(options)).rejects.toThrow(`"${Object.values(options).join("")}" is not`);
});
