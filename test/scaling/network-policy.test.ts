import { BlockList } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import { networkPolicyKind } from "../../src/api/kinds/networking/network-policy.ts";
import { matchBlock } from "../../src/api/network/ip-block.ts";
import { parseIp } from "../../src/api/network/ip.ts";
import { decide } from "../../src/api/network/policy.ts";
import { testCluster } from "../support/cluster.ts";
import { send } from "../support/http.ts";

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const few = (arbitrary) => optional(fc.array(arbitrary, { maxLength: 2 }));
const [key, value] = [fc.constantFrom("a", "b"), fc.constantFrom("x", "y")];
const labels = fc.dictionary(key, value, { maxKeys: 2 });
const selector = fc.oneof(
  fc.constant({}),
  fc.record({ matchLabels: fc.dictionary(key, value, { maxKeys: 1 }) }),
  fc.tuple(key, fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist"), value).map(([key, operator, one]) => ({
    matchExpressions: [{ key, operator, values: operator.endsWith("In") ? [one] : [] }],
  })),
);
const protocol = fc.constantFrom("TCP", "TCP", "UDP");
const number = fc.integer({ min: 80, max: 82 });
const port = fc.oneof(
  fc.record({ protocol: optional(protocol), port: optional(fc.oneof(number, fc.constant("http"))) }),
  fc.record({ protocol: optional(protocol), port: fc.constant(80), endPort: number }),
);
const peer = fc.oneof(
  fc.record({ podSelector: selector }),
  fc.record({ namespaceSelector: selector, podSelector: optional(selector) }),
  fc.record({
    ipBlock: fc.record({
      cidr: fc.constantFrom("0.0.0.0/0", "10.0.0.0/24"),
      except: few(fc.constantFrom("10.0.0.0/25", "10.0.0.128/26", "10.0.0.1/32")),
    }),
  }),
);
const namespace = fc.constantFrom("one", "two");
const policy = fc.record({
  namespace,
  spec: fc.record({
    podSelector: optional(selector),
    policyTypes: optional(fc.subarray(["Ingress", "Egress"])),
    ingress: few(fc.record({ ports: few(port), from: few(peer) })),
    egress: few(fc.record({ ports: few(port), to: few(peer) })),
  }),
});
const end = fc.record({
  ip: fc.constantFrom("10.0.0.1", "10.0.0.127", "10.0.0.128", "10.0.0.192", "10.0.1.0"),
  sort: fc.constantFrom("pod", "pod", "pod", "pod", "host", "outside"),
  namespace,
  labels,
  http: fc.record({ containerPort: number, protocol }),
});
const world = fc.record({
  policies: fc.array(policy, { minLength: 1, maxLength: 4 }),
  namespaces: fc.record({ one: labels, two: labels }),
  from: end,
  to: end,
  port: number,
  protocol,
});

/** The rules as the API reference states them, sharing no code with the product. Gives the rules that allow. */
function plainly(w, direction) {
  const [self, other, type, side] =
    direction === "ingress" ? [w.to, w.from, "Ingress", "from"] : [w.from, w.to, "Egress", "to"];
  const fits = (s, has) =>
    Object.entries(s?.matchLabels ?? {}).every(([k, v]) => has[k] === v) &&
    (s?.matchExpressions ?? []).every(
      (e) =>
        ({
          In: e.values.includes(has[e.key]),
          NotIn: !e.values.includes(has[e.key]),
          Exists: e.key in has,
          DoesNotExist: !(e.key in has),
        })[e.operator],
    );
  const within = (cidr) => {
    const list = new BlockList();
    list.addSubnet(cidr.split("/")[0], Number(cidr.split("/")[1]));
    return list.check(other.ip);
  };
  const allowing = [];
  let isIsolated = false;
  for (const [i, { namespace, spec }] of w.policies.entries()) {
    const types = spec.policyTypes?.length ? spec.policyTypes : ["Ingress", spec.egress?.length && "Egress"];
    if (self.sort !== "pod" || self.namespace !== namespace) continue;
    if (!types.includes(type) || !fits(spec.podSelector, self.labels)) continue;
    isIsolated = true;
    for (const [j, rule] of (spec[direction] ?? []).entries()) {
      const opened = (rule.ports ?? []).flatMap(({ protocol = "TCP", port, endPort }) => {
        const isNamed = w.to.sort !== "outside" && w.to.http.protocol === protocol;
        const numbers = [80, 81, 82].filter(
          (n) =>
            !port ||
            n === port ||
            (n > port && n <= endPort) ||
            (port === "http" && isNamed && n === w.to.http.containerPort),
        );
        return numbers.map((n) => `${n}${protocol}`);
      });
      const admits = (p) =>
        p.ipBlock
          ? within(p.ipBlock.cidr) && !p.ipBlock.except?.some(within)
          : other.sort === "pod" &&
            fits(p.podSelector, other.labels) &&
            (p.namespaceSelector
              ? fits(p.namespaceSelector, w.namespaces[other.namespace])
              : other.namespace === namespace);
      if (
        (!rule.ports?.length || opened.includes(`${w.port}${w.protocol}`)) &&
        (!rule[side]?.length || rule[side].some(admits))
      )
        allowing.push(`${namespace}/p${i} spec.${direction}[${j}]`);
    }
  }
  return isIsolated ? (allowing[0] ?? "denied") : "allowed";
}

test("the evaluator agrees with a plain reading of the rules", () => {
  const seen = new Set();
  const check = (w) => {
    const policies = w.policies.map(({ namespace, spec }, i) => ({
      metadata: { namespace, name: `p${i}` },
      spec: structuredClone(spec),
    }));
    for (const one of policies) networkPolicyKind.defaults(one);
    const party = (name, { ip, sort, namespace, labels, http }) => {
      const spec = { hostNetwork: sort === "host", containers: [{ ports: [{ name: "http", ...http }] }] };
      const pod = { namespace, namespaceLabels: w.namespaces[namespace], labels, spec, nodeAddresses: [] };
      return { name, addresses: [parseIp(ip)], pod: sort === "outside" ? undefined : pod };
    };
    const decision = decide(policies, { ...w, from: party("from", w.from), to: party("to", w.to) });
    const want = ["egress", "ingress"].map((direction) => plainly(w, direction));
    const got = [decision.egress, decision.ingress];
    expect(got.map(({ policy, rule, verdict }) => (policy ? `${policy} ${rule}` : verdict))).toEqual(want);
    expect(decision.verdict).toBe(want.includes("denied") ? "denied" : "allowed");
    for (const { reason } of got) seen.add(reason);
  };
  fc.assert(fc.property(world, check), { seed: 7, numRuns: 4000 });
  expect(seen).toEqual(new Set(["Rule", "NoRule", "NotSelected", "HostNetwork", "NotAPod"]));
});

test.for([
  { cidr: "0.0.0.0/0", want: "yes" },
  { cidr: "0.0.0.0/0", except: ["169.254.0.0/16"], want: "yes" },
  { cidr: "0.0.0.0/0", except: ["10.1.0.0/16", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"], want: "no" },
  { cidr: "0.0.0.0/0", except: ["10.0.0.0/8"], want: "maybe" },
  { cidr: "10.0.0.0/8", except: ["10.0.0.0/9", "10.128.0.0/9"], want: "no" },
  { cidr: "10.0.0.0/8", except: ["10.0.0.0/9", "10.0.0.0/9"], want: "maybe" },
  { cidr: "203.0.113.0/24", want: "no" },
  { cidr: "::/0", want: "no" },
])("$cidr except $except holds a pod with no address yet: $want", ({ want, ...block }) => {
  expect(matchBlock(block, { family: 4 })).toBe(want);
});

test("a policy and a host pod that it selects draw a warning, whichever comes first", async () => {
  const c = await testCluster({ hostNode: true, controllers: "serviceaccount" });
  const headers = { "content-type": "application/json" };
  const post = async (path, body) => {
    const reply = await send(c, "POST", path.replace("~", "namespaces/default"), { headers, body });
    expect(reply.status).toBe(201);
    return reply.headers.warning;
  };
  const template = (app, runtimeClassName) => ({
    metadata: { labels: { app } },
    spec: { runtimeClassName, restartPolicy: "Never", containers: [{ name: "main", image: "x", command: ["true"] }] },
  });
  const pod = (name, app, runtimeClassName) =>
    post("/api/v1/~/pods", { ...template(app, runtimeClassName), metadata: { name, labels: { app } } });
  const policy = (app) =>
    post("/apis/networking.k8s.io/v1/~/networkpolicies", {
      metadata: { name: `for-${app}` },
      spec: { podSelector: { matchLabels: { app } } },
    });
  expect(await pod("first", "a", "host")).toBeUndefined();
  expect(await policy("b")).toBeUndefined();
  expect(await policy("a")).toMatch(/selects host pod first, .* not isolated/);
  expect(await pod("second", "b", "host")).toMatch(/NetworkPolicy for-b selects this pod, .* not isolated/);
  expect(await pod("contained", "b", undefined)).toBeUndefined();
  const job = { metadata: { name: "job" }, spec: { template: template("a", "host") } };
  expect(await post("/apis/batch/v1/~/jobs", job)).toMatch(/for-a selects/);
});
