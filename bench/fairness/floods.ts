// What one user can do to a server, as data.
import type { Client } from "../client.ts";
import { inParallel, pod, podSpec, range } from "../fixtures.ts";

export interface Call {
  readonly method?: string;
  readonly path: string;
  readonly body?: object;
  readonly type?: string;
  readonly accept?: string;
  /** What the client does in place of reading the reply. */
  readonly manner?: "reset" | "vanish" | "stall";
}

/** So many requests in flight, each followed by another as soon as it ends, whatever Retry-After says. */
export interface Stream {
  readonly width: number;
  /** Made once, unless it takes the number of the request. */
  readonly call: Call | ((index: number) => Call);
}

export interface Flood {
  readonly isAnonymous?: boolean;
  readonly prepare?: (admin: Client) => Promise<unknown>;
  readonly streams: () => readonly Stream[];
}

const CORE = "/api/v1/namespaces/flooder";
const MAPS = `${CORE}/configmaps`;
const DRA = "/apis/resource.k8s.io/v1";
const WIDGETS = "/apis/example.com/v1/namespaces/flooder/widgets";
const POLICY = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
const MERGE = "application/merge-patch+json";

const entries = (count: number): object => Object.fromEntries(range(count).map((i) => [`key-${i}`, "x"]));
const post = (path: string, body: object): Call => ({
  method: "POST",
  path: `${path}?dryRun=All`,
  body: { metadata: { name: "a" }, ...body },
});
const one =
  (width: number, call: () => Stream["call"]): Flood["streams"] =>
  () => [{ width, call: call() }];
const touch = (i: number): Call => ({ method: "PATCH", path: `${MAPS}/a`, type: MERGE, body: { data: { i: `${i}` } } });
const configMap = (data: object) => (admin: Client) => admin.call("POST", MAPS, { metadata: { name: "a" }, data });
const bulky = configMap({ bulk: "x".repeat(1_000_000) });
const manyPods = (admin: Client): Promise<void> =>
  inParallel(range(5000), (i) => admin.call("POST", `${CORE}/pods`, pod(`pod-${i}`, podSpec("nobody", { cpu: "1" }))));

const widgets = (spec: object) => (admin: Client) =>
  admin.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "widgets.example.com" },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { plural: "widgets", kind: "Widget" },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object", properties: { spec } } },
        },
      ],
    },
  });
const widget = (spec: unknown): Call => post(WIDGETS, { apiVersion: "example.com/v1", kind: "Widget", spec });
/** Each costs nearly the most that one expression may. */
const quadratic = (list: string): string[] =>
  range(12).map((i) => `${list}.all(a, ${list}.all(b, a != b || ${i} >= 0))`);

async function policy(admin: Client): Promise<void> {
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["secrets"] };
  const validations = quadratic("object.data").map((expression) => ({ expression }));
  const metadata = { name: "costly" };
  await admin.call("POST", `${POLICY}ies`, {
    metadata,
    spec: { matchConstraints: { resourceRules: [rule] }, validations },
  });
  await admin.call("POST", `${POLICY}ybindings`, {
    metadata,
    spec: { policyName: "costly", validationActions: ["Deny"] },
  });
}

/** 64 nodes of 32 devices, no two alike. */
async function devices(admin: Client): Promise<void> {
  await admin.call("POST", `${DRA}/deviceclasses`, { metadata: { name: "gpu" }, spec: {} });
  await inParallel(range(64), (i) => {
    const name = `node-${i}`;
    const all = range(32).map((d) => ({
      name: `gpu-${d}`,
      attributes: { group: { int: d % 8 }, serial: { int: i * 32 + d } },
    }));
    const spec = {
      driver: "example.com",
      nodeName: name,
      pool: { name, generation: 1, resourceSliceCount: 1 },
      devices: all,
    };
    return admin.call("POST", `${DRA}/resourceslices`, { metadata: { name }, spec });
  });
}

/** Pods, each with a claim of its own. */
const claimants =
  (wanted: (i: number) => object): Flood["streams"] =>
  () => [
    {
      width: 2,
      call: (i) => ({
        method: "POST",
        path: `${DRA}/namespaces/flooder/resourceclaims`,
        body: { metadata: { name: `claim-${i}` }, spec: { devices: wanted(i) } },
      }),
    },
    {
      width: 2,
      call(i) {
        const resourceClaims = [{ name: "gpu", resourceClaimName: `claim-${i}` }];
        return {
          method: "POST",
          path: `${CORE}/pods`,
          body: pod(`pod-${i}`, podSpec("berth", {}, { resourceClaims })),
        };
      },
    },
  ];
const request = (name: string, count: number, expression: string): object => ({
  name,
  exactly: { deviceClassName: "gpu", count, selectors: [{ cel: { expression } }] },
});
const ATTRIBUTES = 'device.attributes["example.com"]';
const FORTY = JSON.stringify(range(40));

export const FLOODS: Readonly<Record<string, Flood>> = {
  none: { streams: () => [] },
  writes: { prepare: configMap({}), streams: one(4000, () => touch) },
  "over-limit": { prepare: configMap({}), streams: one(8000, () => touch) },
  anonymous: { isAnonymous: true, streams: one(4000, () => ({ path: MAPS })) },
  forbidden: { streams: one(4000, () => ({ path: "/api/v1/secrets" })) },
  lists: { prepare: manyPods, streams: one(1000, () => ({ path: `${CORE}/pods` })) },
  tables: {
    prepare: manyPods,
    streams: one(1000, () => ({ path: `${CORE}/pods`, accept: "application/json;as=Table;g=meta.k8s.io;v=v1" })),
  },
  "yaml-lists": { prepare: manyPods, streams: one(1000, () => ({ path: `${CORE}/pods`, accept: "application/yaml" })) },
  watches: {
    prepare: configMap({}),
    streams: () => [
      { width: 4000, call: { path: `${MAPS}?watch=1` } },
      { width: 64, call: touch },
    ],
  },
  bodies: { streams: one(120, () => post(MAPS, { data: { bulk: "x".repeat(3_100_000) } })) },
  applies: {
    prepare: configMap({}),
    streams: one(100, () => ({
      method: "PATCH",
      path: `${MAPS}/a?fieldManager=flood&dryRun=All`,
      type: "application/apply-patch+yaml",
      body: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: entries(40_000) },
    })),
  },
  patches: {
    prepare: configMap(entries(20_000)),
    streams: one(100, () => ({
      method: "PATCH",
      path: `${MAPS}/a?dryRun=All`,
      type: "application/json-patch+json",
      body: range(10_000).map((i) => ({ op: "move", from: `/data/key-${i}`, path: `/data/moved-${i}` })),
    })),
  },
  rules: {
    prepare: widgets({
      type: "array",
      maxItems: 350,
      items: { type: "integer" },
      "x-kubernetes-validations": quadratic("self").map((rule) => ({ rule })),
    }),
    streams: one(100, () => widget(range(350))),
  },
  patterns: {
    prepare: widgets({ type: "string", pattern: "(a|b)*a(a|b){200}c$" }),
    streams: one(100, () =>
      widget(
        `${range(6000)
          .map((i) => i.toString(2))
          .join("")
          .replaceAll("0", "a")
          .replaceAll("1", "b")}cc`,
      ),
    ),
  },
  policies: {
    prepare: policy,
    streams: one(100, () => post(`${CORE}/secrets`, { stringData: entries(350) })),
  },
  selectors: {
    prepare: devices,
    streams: claimants((i) => ({
      requests: [
        request(
          "a",
          1,
          `${FORTY}.exists(a, ${FORTY}.exists(b, ${FORTY}.exists(c, ${ATTRIBUTES}.serial == -${i + 1})))`,
        ),
      ],
    })),
  },
  claims: {
    prepare: devices,
    // Nine devices in different groups, of which there are eight.
    streams: claimants((i) => ({
      requests: range(9).map((r) => request(`r${r}`, 1, `${ATTRIBUTES}.serial != ${i * 9 + r}`)),
      constraints: [{ distinctAttribute: "example.com/group" }],
    })),
  },
  resets: { prepare: manyPods, streams: one(1000, () => ({ path: `${CORE}/pods?watch=1`, manner: "reset" })) },
  vanishing: { prepare: manyPods, streams: one(1000, () => ({ path: `${CORE}/pods`, manner: "vanish" })) },
  "unread-replies": { prepare: bulky, streams: one(4000, () => ({ path: `${MAPS}/a`, manner: "stall" })) },
  "unread-watches": {
    prepare: bulky,
    streams: () => [
      { width: 4000, call: { path: `${MAPS}?watch=1`, manner: "stall" } },
      { width: 8, call: touch },
    ],
  },
};
