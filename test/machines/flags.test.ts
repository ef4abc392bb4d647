import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { nodes, services } from "../../src/api/resources.ts";
import { checkReservedMemory, nodeSettingsOf } from "../../src/cli/node-flags.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { ReservedMemoryVar } from "../../src/flags/index.ts";
import { allocatableOf } from "../../src/node/host/allocatable.ts";
import { berth, home } from "../cli/support.ts";
import { startBerth } from "../support/real-cluster.ts";

const capacity = { cpu: "16", memory: "32Gi", "ephemeral-storage": "100Gi", pods: "110" };

test.each([
  [{}, {}, { cpu: "16", memory: "32668Mi", "ephemeral-storage": "96636764000", pods: "110" }],
  [
    {
      kubeReserved: ["cpu=1, memory=2Gi"],
      systemReserved: ["cpu=500m", "memory=1Gi,"],
      evictionHard: ["memory.available<500Mi"],
    },
    {},
    { cpu: "14500m", memory: "29196Mi", "ephemeral-storage": "100Gi" },
  ],
  [
    { evictionHard: ["memory.available<25%,nodefs.available<100%"] },
    {},
    { memory: "24Gi", "ephemeral-storage": "100Gi" },
  ],
  [{ evictionHard: [""] }, { "hugepages-1Gi": "2Gi" }, { memory: "30Gi", "hugepages-1Gi": "2Gi" }],
  [{ systemReserved: ["cpu=17"] }, {}, { cpu: "0" }],
])("%j leaves the kubelet's allocatable", async (flags, more, allocatable) => {
  const { reservations } = await nodeSettingsOf(flags);
  expect(allocatableOf({ ...capacity, ...more }, reservations)).toMatchObject(allocatable);
});

test.each([
  ["0:memory=1Gi;1:memory=100Mi", undefined],
  ["0:memory=1Gi", "adds up to 1Gi, but must equal the 1124Mi"],
  ["2:memory=1124Mi", "no NUMA node 2, only 0, 1"],
  ["0:memory=1Gi;0:memory=100Mi", "given twice"],
  ["0:memory=1124Mi;1:memory=0", "more than zero"],
  ["1:memory=1124Mi", "that node has 512Mi"],
])("reserved memory %s", (text, fault) => {
  const flag = new ReservedMemoryVar();
  flag.set(text);
  const machine = new Map([
    [0, 2 ** 33],
    [1, 2 ** 29],
  ]);
  const check = expect(() => checkReservedMemory(flag.value, { kube: { memory: "1Gi" } }, machine));
  if (fault) check.toThrow(fault);
  else check.not.toThrow();
});

const JOIN = `node --join https://127.0.0.1:1 --token ${"0".repeat(32)} --ca-hash sha256:${"0".repeat(64)}`;

test.each([
  ["up --bind-address localhost", '--bind-address: "localhost" is not a valid IP address'],
  ["up --bind-address 192.0.2.1", "192.0.2.1 is not an address of this machine"],
  ["up --ingress-address :80", '--ingress-address: "" is not a valid IP address'],
  ["up --metrics-bind-address 127.0.0.1:65536", '"65536" is not a valid number'],
  ["up --service-node-port-range 9-1", '"9-1" is not a valid port range'],
  ["up --service-node-port-range 0", "holds no port"],
  ["up --service-cluster-ip-range 10.0.0.0", "is not a CIDR"],
  ["up --register-with-taints a", "invalid taint spec: a"],
  ["up --reserved-memory 4096:memory=100Mi", "no NUMA node 4096"],
  ["up --node-labels node-role.kubernetes.io/gpu=", "reserved for administrators"],
  ["up --kube-reserved gpu=1", 'cannot reserve "gpu"'],
  [`${JOIN} --system-reserved memory=-1`, "cannot be negative"],
  [`${JOIN} --eviction-hard memory.available=1Gi`, "is not a pair"],
  [`${JOIN} --node-ip 1.2.3`, "is not a valid IP address"],
  [`${JOIN} --join http://127.0.0.1:1`, "is not a server's URL"],
  ["node", "has not joined a server"],
])("%s exits and writes nothing", async (line, message) => {
  const place = home();
  expect(await berth(line.split(" "), place)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(place.dir)).toEqual([]);
});

test("the flags shape the Node, the Services and the ports", async () => {
  const line = `--in-memory --node-ip 127.0.0.001 --node-labels rack=a,bare --register-with-taints a=b:NoSchedule
    --system-reserved cpu=100000,memory=100Mi --reserved-memory 0:memory=200Mi
    --service-node-port-range 31000+0 --metrics-bind-address 127.0.0.1:0`;
  const server = await startBerth({ flags: line.split(/\s+/) });
  const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
  onTestFinished(() => (cluster.close(), server.stop("SIGTERM")));
  expect((await cluster.list(nodes)).items).toMatchObject([
    {
      metadata: { labels: { rack: "a", bare: "" } },
      spec: { taints: expect.arrayContaining([{ key: "a", value: "b", effect: "NoSchedule" }]) },
      status: { allocatable: { cpu: "0" }, addresses: [{ address: "127.0.0.1" }, {}] },
    },
  ]);
  const service = { metadata: { namespace: "default", name: "a" }, spec: { type: "NodePort", ports: [{ port: 80 }] } };
  expect((await cluster.create(services, service)).spec.ports[0].nodePort).toBe(31_000);
  await server.until(() => server.log().includes("/metrics"));
  const [url] = /http:\S+\/metrics/.exec(server.log());
  expect(await (await fetch(url)).text()).toContain("apiserver_request_total");
});
