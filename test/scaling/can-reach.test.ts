import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { deployments, networkPolicies, nodes, pods, services, statefulSets } from "../../src/api/resources.ts";
import { answer } from "../../src/cli/can-reach/answer.ts";
import { readManifests } from "../../src/cli/can-reach/manifests.ts";
import { parseDestination, parseReference } from "../../src/cli/can-reach/reference.ts";
import { berth, home } from "../cli/support.ts";
import { testCluster } from "../support/cluster.ts";
import { simulatedNode } from "./support.ts";

const EXAMPLE = "examples/network-policy.yaml";
const SHOP = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: ops, labels: {team: ops}}}
- apiVersion: extensions/v1beta1
  kind: Deployment
  metadata: {name: probe, namespace: ops}
  spec: {template: {metadata: {labels: {app: probe}}, spec: {containers: [{name: c}]}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: backup}
  spec: {template: {spec: {containers: [{name: c}]}}}
- apiVersion: batch/v1beta1
  kind: CronJob
  metadata: {name: backup}
  spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c}]}}}}}
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: a, labels: {app: api, guard: "on"}}
  spec: {nodeName: n1, containers: [{name: c, ports: [{name: dns, containerPort: 5353, protocol: UDP}]}]}
  status: {podIPs: [{ip: 10.1.0.5}, {ip: "fd00::5"}], hostIP: 192.168.0.1}
- metadata: {name: b, labels: {app: api}}
  spec: {containers: [{name: c}]}
- metadata: {name: host, labels: {app: web, guard: "on"}}
  spec: {nodeName: n2, runtimeClassName: host, containers: [{name: c}]}
- metadata: {name: stranger, namespace: elsewhere}
  spec: {containers: [{name: c}]}
---
apiVersion: v1
kind: ServiceList
items:
- metadata: {name: api}
  spec: {clusterIP: 10.96.0.9, selector: {app: api}, ports: [{name: web, port: 80, targetPort: 8080}, {port: 53, protocol: UDP, targetPort: dns}]}
- {metadata: {name: bare}, spec: {clusterIP: None, selector: {guard: "on", app: api}, ports: [{port: 80, targetPort: 8080}]}}
- {metadata: {name: alias}, spec: {type: ExternalName, externalName: example.com}}
---
apiVersion: extensions/v1beta1
kind: NetworkPolicy
metadata: {name: guard}
spec:
  podSelector: {matchLabels: {guard: "on"}}
  ingress:
  - from: [{namespaceSelector: {matchLabels: {team: ops}}}]
    ports: [{port: 8000, endPort: 8100}, {port: dns, protocol: UDP}]
  - from: [{podSelector: {matchLabels: {job-name: backup}}}]
  - from: [{ipBlock: {cidr: 10.9.0.0/16}}]
    ports: [{port: 22}]
  egress:
  - to: [{ipBlock: {cidr: "2001:db8::/32", except: ["2001:db8:1::/48"]}}]
`;

async function ask(question, text = SHOP) {
  const path = join(home().dir, "in.yaml");
  writeFileSync(path, text);
  const notes = [];
  const [from, to] = question.split(" ");
  const inventory = await readManifests([EXAMPLE, path], "default", notes);
  return answer(inventory, parseReference(from, "default"), parseDestination(to, "default"), notes);
}

test.for([
  ["web db:5432", "allowed", "5432/TCP NotSelected Rule"],
  ["deploy/web sts/db:postgres", "allowed", "5432/TCP NotSelected Rule"],
  ["web sts/db:5432/udp", "denied", "5432/UDP NotSelected NoRule"],
  ["svc/db sts/db:5432", "denied", "5432/TCP NotSelected NoRule"],
  ["ops/probe api:web", "allowed", "8080/TCP NotSelected Rule, 8080/TCP NotSelected NotSelected"],
  ["web 10.96.0.9:80", "depends", "8080/TCP NotSelected NoRule, 8080/TCP NotSelected NotSelected"],
  ["ops/deployment.apps/probe api:53", "allowed", "5353/UDP NotSelected Rule"],
  ["ops/probe bare:80", "denied", "80/TCP NotSelected NoRule"],
  ["job/backup 10.1.0.5:1", "allowed", "1/TCP NotSelected Rule"],
  ["cronjob/backup a:1", "denied", "1/TCP NotSelected NoRule"],
  ["web a:22", "depends", "22/TCP NotSelected AddressUnknown"],
  ["10.9.3.3 a:22", "allowed", "22/TCP NotAPod Rule"],
  ["192.168.0.1 a:1", "allowed", "1/TCP NotAPod OwnNode"],
  ["a 10.1.0.5:1", "allowed", "1/TCP Self Self"],
  ["a [2001:db8:2::1]:443", "allowed", "443/TCP Rule NotAPod"],
  ["a [2001:db8:1::1]:443", "denied", "443/TCP NoRule NotAPod"],
  ["web host:1", "allowed", "1/TCP NotSelected HostNetwork"],
  ["host db:5432", "denied", "5432/TCP HostNetwork NoRule"],
])("%s is %s", async ([question, verdict, paths]) => {
  const got = await ask(question);
  const shown = got.connections.map((c) => `${c.port}/${c.protocol} ${c.egress.reason} ${c.ingress.reason}`);
  expect([got.verdict, shown.join(", ")]).toEqual([verdict, paths]);
});

test.for([
  ["backup a:1", /could be default\/job\/backup or default\/cronjob\/backup/],
  ["probe a:1", /no pod, workload or Service "probe" in namespace "default" in the files/],
  ["web api:81", /no port 81, only 80\/TCP \(web\), 53\/UDP/],
  ["web a:http", /no port named "http"/],
  ["web alias:80", /only a name for example.com/],
  ["web a", /needs a port/],
  ["web a:70000", /not from 1 to 65535/],
  ["web a:1/icmp", /not one of TCP/],
  ["10.0.0.0/8 a:1", /is a range/],
  ["ops/secret/x a:1", /NAMESPACE\/KIND\/NAME/],
])("%s is an error", ([question, message]) => expect(ask(question)).rejects.toThrow(message));

const POLICY = "---\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: p}\nspec:\n";
test.for([
  [`${POLICY}  podselector: {}`, /in.yaml:6: spec.podselector: .* no such field/],
  [
    `${POLICY}  ingress:\n  - from:\n    - ipBlock: {cidr: 10.0.0.0/33}`,
    /in.yaml:8: spec.ingress\[0\].from\[0\].ipBlock.cidr/,
  ],
  [`${POLICY}  ingress: 5`, /in.yaml:6: spec.ingress/],
  [`a: 1\n${POLICY}  a: b: c`, /in.yaml:7: /],
  [POLICY.replace("/v1", "/v2"), /in.yaml:2: apiVersion: .* needs networking.k8s.io\/v1/],
  [POLICY.replace("kind:", "Kind:"), /in.yaml:2: the object has no kind/],
  [POLICY.replace("NetworkPolicy", "NetPolicy"), /in.yaml:3: kind: .* has no kind "NetPolicy"/],
  ["kind: List\nitems:\n- {}\n- {apiVersion: v1, kind: Pod}", /in.yaml:4: .* needs a name/],
])("a broken file is named with its line: %#", ([text, message]) =>
  expect(ask("web db:5432", text)).rejects.toThrow(message),
);

test.for([
  ["elsewhere/stranger a:8000", SHOP, /no Namespace "elsewhere"/],
  ["ops/probe api:53", SHOP, /leaves out some pods: default\/pod\/b/],
  ["web db:5432", POLICY.replace("networking.k8s.io", "crd.projectcalico.org"), /in.yaml:2: .* is not evaluated/],
  ["web db:5432", POLICY.replace("name: p", "name: db-from-web"), /replaces the one at examples/],
])("%s comes with a note: %#", async ([question, text, note]) => {
  expect((await ask(question, text)).notes).toEqual([expect.stringMatching(note)]);
});

test("the command, on files and standard input", async () => {
  const run = (line) => berth(["can-reach", ...line.split(" ")], { env: home().env });
  const piped = run("-f - -o json 203.0.113.9 db:5432");
  piped.child.stdin.end(Buffer.from(`\uFEFF${readFileSync(EXAMPLE, "utf8").replaceAll("\n", "\r\n")}`, "utf16le"));
  const [allowed, denied, missing, misused] = await Promise.all([
    run(`-f ${EXAMPLE} web db:5432`),
    piped,
    run("-f absent.yaml web db:5432"),
    run("web"),
  ]);
  expect([allowed.code, denied.code, missing.code, misused.code]).toEqual([0, 1, 2, 2]);
  expect(allowed.stdout).toBe(`allowed: default/deployment/web -> default/statefulset/db:5432/TCP
  egress:  allowed: no policy isolates it in this direction
  ingress: allowed by NetworkPolicy default/db-from-web spec.ingress[0] (${EXAMPLE}:11)
`);
  expect(JSON.parse(denied.stdout)).toMatchObject({
    allowed: false,
    connections: [{ ingress: { verdict: "denied", selectedBy: ["default/db-from-web"] } }],
  });
  expect(missing.stderr).toBe("berth: absent.yaml: no such file or folder\n");
});

test("the command, on a live cluster", async () => {
  const c = await testCluster();
  await c.cluster.create(nodes, simulatedNode());
  const resources = [networkPolicies, deployments, statefulSets, services];
  for (const [i, object] of parseYamlDocuments(readFileSync(EXAMPLE)).entries())
    await c.cluster.create(resources[i], { ...object, metadata: { ...object.metadata, namespace: "default" } });
  await c.advance(1000);
  const kubeconfig = join(home().dir, "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(c.kubeconfig));
  const { podIP } = (await c.cluster.list(pods, { labelSelector: "app=web" })).items[0].status;
  const [allowed, denied] = await Promise.all(
    [
      [podIP, "db:5432"],
      ["web", "db-0:80"],
    ].map((question) => berth(["can-reach", "--kubeconfig", kubeconfig, ...question])),
  );
  expect([allowed.code, denied.code]).toEqual([0, 1]);
  expect(allowed.stdout).toMatch(/^allowed: default\/pod\/web-\S+ -> default\/pod\/db-0:5432\/TCP\n/);
  expect(denied.stdout).toContain("ingress: denied: isolated by NetworkPolicy default/db-from-web");
});
