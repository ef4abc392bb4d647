import { configMaps, deployments, pods, secrets } from "../../../../src/api/resources.ts";
import { DEFAULT_HISTORY_LIMITS } from "../../../../src/store/history.ts";
import { configMap, defineWidgets, deployment, pod, secret, TABLE, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const as = (kind: string, version = "v1") => `application/json;as=${kind};v=${version};g=meta.k8s.io`;
const NAMES = {
  pick: (list) => ({ metadata: list.metadata, names: list.items.map((item) => item.metadata.name).join() }),
};
const FAR_FUTURE = "999999999999";

const LABEL_SELECTORS = [
  "a=1",
  "a==1",
  "a!=1",
  "a",
  "!a",
  "a in (1,2)",
  "a notin (1)",
  "a=1,b=x",
  "a>1",
  "a<2",
  "a=",
  "a in ()",
  " a = 1 ",
  "a in 1",
  "a b",
  "=1",
  "a>x",
  "a=1,",
  "-a=1",
];
const FIELD_SELECTORS = [
  "metadata.name=p1",
  "metadata.name!=p1",
  "spec.nodeName=n",
  "spec.nodeName=",
  "status.phase==Pending,spec.nodeName!=n",
  "metadata.namespace=other",
  "spec.other=1",
  "nonsense",
  "metadata.name=a\\,b",
];

export const scenarios: Scenario[] = [
  {
    name: "list: selectors",
    async run(api) {
      const labels = [{}, { a: "1" }, { a: "2", b: "x" }, { a: "1", b: "x" }, { a: "" }];
      for (const [i, set] of labels.entries())
        await api.post(api.path(pods), pod(`p${i}`, { nodeName: i % 2 ? "n" : undefined }, { labels: set }), UNCHECKED);
      for (const [name, selectors] of Object.entries({
        labelSelector: LABEL_SELECTORS,
        fieldSelector: FIELD_SELECTORS,
      }))
        for (const selector of selectors)
          await api.get(`${api.path(pods)}?${name}=${encodeURIComponent(selector)}`, { ...NAMES, label: selector });
      await api.get(`/api/v1/pods?fieldSelector=metadata.namespace=${api.namespace}`);
      await api.get(`${api.path(configMaps)}?fieldSelector=spec.nodeName=n`);
      await api.get("/api/v1/namespaces/absent/pods");
    },
  },
  {
    name: "list: pages",
    async run(api) {
      const path = api.path(configMaps);
      for (const name of ["e", "a-b", "a", "c", "a.b", "d", "b"])
        await api.post(path, configMap(name, {}, { labels: { n: name } }), UNCHECKED);
      const first = (await api.get(`${path}?limit=3`)).body.metadata;
      await api.delete(`${path}/d`, undefined, UNCHECKED);
      await api.post(path, configMap("f"), UNCHECKED);
      await api.patch("merge", `${path}/c`, { data: { late: "1" } }, UNCHECKED);
      const second = (await api.get(`${path}?limit=3&continue=${first.continue}`, { label: "second page" })).body
        .metadata;
      const pick = (list) => [NAMES.pick(list), list.metadata.resourceVersion === first.resourceVersion];
      await api.get(`${path}?limit=3&continue=${second.continue}`, { label: "last page", pick });
      await api.get(`${path}?continue=${first.continue}`, { label: "the rest", pick });
      await api.get(`${path}?continue=${first.continue}&resourceVersion=5`, { label: "a token and a version" });
      await api.get(`${path}?resourceVersion=${first.resourceVersion}&resourceVersionMatch=Exact`, {
        label: "exact",
        pick,
      });
      await api.until(`${path}?resourceVersion=0`, ({ body }) => body.items.some((item) => item.data?.late));
      await api.get(`${path}?resourceVersion=${first.resourceVersion}&resourceVersionMatch=NotOlderThan`, {
        label: "not older",
        pick,
      });
      for (const query of [
        "limit=7",
        "limit=0",
        "limit=-1",
        "limit=x",
        "limit=2&labelSelector=n",
        "limit=2&resourceVersion=0",
        "continue=nonsense",
        "resourceVersion=x",
        "resourceVersionMatch=Exact",
        "resourceVersion=0&resourceVersionMatch=Exact",
        "resourceVersion=1&resourceVersionMatch=Other",
        "sendInitialEvents=true",
      ])
        await api.get(`${path}?${query}`, NAMES);
    },
  },
  {
    name: "list: a future version",
    async run(api) {
      await api.get(`${api.path(configMaps)}?resourceVersion=${FAR_FUTURE}`);
    },
  },
  {
    name: "watch: resuming",
    async run(api) {
      const path = api.path(configMaps);
      const { resourceVersion } = (await api.post(path, configMap("before"), UNCHECKED)).body.metadata;
      await api.post(path, configMap("a"), UNCHECKED);
      for (const patch of [
        { metadata: { labels: { on: "1" } } },
        { data: { b: "2" } },
        { data: { b: "2" } },
        { metadata: { labels: null } },
      ])
        await api.patch("merge", `${path}/a`, patch, UNCHECKED);
      await api.delete(`${path}/a`, undefined, UNCHECKED);
      await api.post(path, configMap("b", {}, { finalizers: ["example.com/hold"] }), UNCHECKED);
      await api.delete(`${path}/b`, undefined, UNCHECKED);
      await api.patch("merge", `${path}/b`, { metadata: { finalizers: null } }, UNCHECKED);
      const from = `resourceVersion=${resourceVersion}&timeoutSeconds=5`;
      const all = await api.get(`${path}?watch=true&${from}`, { lines: 8, label: "everything" });
      await api.get(`${path}?watch=1&${from}&labelSelector=on`, { lines: 3, label: "entering and leaving a selector" });
      await api.get(`${path}?watch=1&${from}&fieldSelector=metadata.name=b`, { lines: 3, label: "one name" });
      await api.get(`/api/v1/watch/namespaces/${api.namespace}/configmaps/b?${from}`, {
        lines: 1,
        label: "the old path",
      });
      await api.get(`${path}?watch=1&${from}`, { lines: 2, accept: TABLE, label: "as tables" });
      await api.get(`${path}?watch=1&${from}`, { lines: 2, accept: as("PartialObjectMetadata"), label: "as metadata" });
      const deletion = all.body[4].object.metadata.resourceVersion;
      await api.get(`${path}?watch=1&resourceVersion=${deletion}&timeoutSeconds=1`, {
        label: "from a deletion until the timeout",
      });
    },
  },
  {
    name: "watch: initial events",
    async run(api) {
      const path = `${api.path(secrets)}?watch=true&timeoutSeconds=1`;
      for (const name of "ab") await api.post(api.path(secrets), secret(name), UNCHECKED);
      const streamed = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan";
      await api.get(path, { lines: 2 });
      await api.get(`${path}&resourceVersion=0`, { lines: 2 });
      await api.get(`${path}&${streamed}&allowWatchBookmarks=true`, { lines: 3 });
      await api.get(`${path}&sendInitialEvents=false&resourceVersionMatch=NotOlderThan`);
      for (const query of [
        "sendInitialEvents=true",
        "resourceVersionMatch=NotOlderThan",
        "resourceVersion=x",
        "labelSelector=a%20b",
      ])
        await api.get(`${path}&${query}`);
    },
  },
  {
    name: "watch: bookmarks",
    async run(api) {
      const { resourceVersion } = (await api.post(api.path(configMaps), configMap("a"), UNCHECKED)).body.metadata;
      await api.post(api.path(configMaps), configMap("b"), UNCHECKED);
      const path = `${api.path(configMaps)}?watch=1&timeoutSeconds=1&resourceVersion=${resourceVersion}`;
      await api.get(path, { label: "none unless asked for" });
      // A server chooses when to send one. Their form is compared where one must come, after the initial events.
      const pick = (events) => events.filter(({ type }) => type !== "BOOKMARK");
      await api.get(`${path}&allowWatchBookmarks=true`, { label: "the changes between them", pick });
    },
  },
  {
    name: "watch: too old a version",
    async run(api) {
      // kube-apiserver has no history of a kind from before it served it. Berth's is bounded by size, which this exceeds.
      const { widgets, widget } = await defineWidgets(api);
      await api.post(api.path(widgets), widget("w", { spec: { ballast: "x".repeat(1 << 20) } }), UNCHECKED);
      for (let i = 0; i <= DEFAULT_HISTORY_LIMITS.jsonLength >> 20; i++)
        await api.patch(
          "merge",
          api.path(widgets, "w"),
          { spec: { i } },
          { ...UNCHECKED, accept: as("PartialObjectMetadata") },
        );
      await api.get(`${api.path(widgets)}?watch=1&resourceVersion=1&timeoutSeconds=2`);
    },
  },
  {
    name: "tables and metadata",
    async run(api) {
      const { widgets, widget } = await defineWidgets(api);
      await api.get(api.path(deployments), { accept: TABLE });
      for (const [resource, object] of [
        [deployments, deployment("it")],
        [widgets, widget("it", { spec: { size: 1 } })],
      ] as const) {
        await api.post(api.path(resource), object, { accept: TABLE, label: `create ${resource.plural} as a table` });
        for (const path of [api.path(resource), api.path(resource, "it")]) {
          for (const include of ["None", "Object", "Metadata", "Other"])
            await api.get(`${path}?includeObject=${include}`, { accept: TABLE });
          for (const accept of [
            as("Table", "v1beta1"),
            as("PartialObjectMetadata"),
            as("PartialObjectMetadataList"),
            as("Other"),
            `${as("Other")},application/json`,
          ])
            await api.get(path, { accept });
        }
        await api.get(api.path(resource, "it/scale"), {
          accept: TABLE,
          pick: (table) => [table.columnDefinitions.map(({ name }) => name), table.rows[0].cells.slice(0, 3)],
        });
        await api.get(api.path(resource, "absent"), { accept: TABLE });
        await api.patch("merge", api.path(resource, "it"), {}, { accept: as("PartialObjectMetadata") });
        await api.delete(api.path(resource, "it"), undefined, { accept: as("PartialObjectMetadata") });
      }
    },
  },
];
