// Each parser, the inputs to try on it, and the errors that it may throw.
import { InvalidArgumentError } from "commander";
import { DecodeError, decodeObject } from "../../src/api/codec/decode.ts";
import { parseJson, stringifyJson } from "../../src/api/codec/json.ts";
import { decodeProtobuf, encodeProtobuf } from "../../src/api/codec/protobuf.ts";
import { parseYamlDocuments, stringifyYaml } from "../../src/api/codec/yaml.ts";
import { CronError, parseSchedule } from "../../src/api/cron.ts";
import { formatDurationNanos, parseDurationNanos } from "../../src/api/duration.ts";
import { ApiError } from "../../src/api/errors.ts";
import { builtIn } from "../../src/api/facts/index.ts";
import { lazy } from "../../src/api/lazy.ts";
import * as quantities from "../../src/api/quantity.ts";
import { parseRfc3339Nanos } from "../../src/api/rfc3339.ts";
import * as selectors from "../../src/api/selector.ts";
import { parseSemver } from "../../src/api/semver.ts";
import { parseRequestUri } from "../../src/api/uri.ts";
import { stringFormat } from "../../src/api/validation/formats.ts";
import { parseCidr, parseIp } from "../../src/api/network/ip.ts";
import * as cel from "../../src/cel/index.ts";
import * as flagValues from "../../src/cli/flag-values.ts";
import { currentContext, parseKubeconfig } from "../../src/client/kubeconfig.ts";
import { FlagError } from "../../src/flags/index.ts";
import { FleetError, fleetFromDocuments, fleetFromShortForm } from "../../src/model/fleet.ts";
import { compileJsonPath } from "../../src/server/custom-resources/json-path.ts";
import { parseMapping } from "../../src/simulate/read/columns.ts";
import { readTrace } from "../../src/simulate/read/index.ts";
import { readNodeList, readPodList } from "../../src/simulate/read/openb.ts";
import { specCases } from "../cel/spec-cases.ts";
import { YAML_CASES } from "../codec/yaml-cases.ts";
import { FLAG_TYPES } from "../flags/cases.ts";
import type { Dice } from "./dice.ts";
import * as grammars from "./grammars.ts";
import { mutatedBytes, mutatedText, mutatedValue } from "./mutate.ts";
import { patchOf, samples, tryCreate, tryPatch } from "./server.ts";

export interface Target {
  /** How many inputs the short run tries. */
  readonly runs: number;
  make(dice: Dice): unknown;
  run(input: any): unknown;
  /** The exact classes. A plain `Error` does not cover the engine's own, such as `TypeError`. */
  readonly errors: readonly unknown[];
}

/** Damaged seeds, and sentences of the grammar, some of them damaged too. */
const texts =
  (seeds: readonly string[], grammar?: (dice: Dice) => string) =>
  (dice: Dice): string => {
    if (grammar === undefined || dice.oneIn(2)) return mutatedText(dice, seeds);
    return dice.oneIn(4) ? mutatedText(dice, [grammar(dice)]) : grammar(dice);
  };

const nested = (depth: number): unknown => (depth === 0 ? 1 : { a: [nested(depth - 1), { a: 1 }] });
const CEL_VARIABLES = {
  text: "ab".repeat(500),
  list: Array.from({ length: 50 }, (_, i) => BigInt(i)),
  map: new cel.StringMap(new Map([["a", "b"]])),
  deep: [[[["a"]]], []],
};
const CEL_TYPES = Object.fromEntries(Object.keys(CEL_VARIABLES).map((name) => [name, cel.DYN]));
const FORMATS =
  "uri email hostname ipv4 ipv6 cidr mac uuid isbn creditcard hexcolor rgbcolor byte date duration datetime".split(" ");

const sampleTexts = (write: (value: unknown) => string) =>
  lazy(() => samples.slice(0, 40).map(({ object }) => write(object)));
const [jsonSeeds, yamlSeeds] = [sampleTexts(stringifyJson), sampleTexts(stringifyYaml)];
const encodedSamples = lazy(() =>
  samples
    .filter(({ resource }) => !resource.group.endsWith("example.com"))
    .map(({ resource, object }) => {
      const { schema } = builtIn(resource);
      return { schema, bytes: encodeProtobuf(schema, decodeObject(schema, object)) };
    }),
);

const TRACES = [
  "timestamp,duration,num_gpus,queue\n2024-03-25 14:05:00,1234.5,2,a\n2024-03-25T16:05:00+02:00,20m34.5s,0.5,b\n",
  "Jobs\r\n\r\nSubmit;Run;GPUs;Memory\r\n25.03.2024 14:05;1.234,5;2;4Gi\r\n",
  'sep=,\nsubmit,start,end,gpus\n"March 25, 2024 14:05",3/25/2024 3:00:00 PM,1711385500,"1"\n',
  "JobID|User|Submit|Elapsed|Timelimit|AllocTRES\n1|a|2024-03-25T14:05:00|1-00:01:02|02:00:00|cpu=8,mem=64G,node=1,gres/gpu:a100=2\n",
  "; MaxNodes: 4\n; MaxProcs: 8\n1 0 5 100 2 -1 -1 2 200 -1 1 3 1 1 1 1 -1 -1\n",
  "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,scheduled_time,deletion_time\na,1000,64,1,500,T4|V100,0,1,9\n",
];
const FLEETS = [
  { nodes: [{ count: 2, model: "a100", gpus: 8, mig: true, name: "a", resources: { cpu: 4 }, labels: { a: "b" } }] },
  {
    kind: "List",
    items: [{ metadata: { name: "a" }, spec: { taints: [{ key: "a" }] }, status: { capacity: { cpu: "1" } } }],
  },
];
const KUBECONFIG = {
  "current-context": "a",
  clusters: [{ name: "a", cluster: { server: "https://example.test:6443", "certificate-authority": "ca.pem" } }],
  users: [
    { name: "a", user: { token: "t", exec: { command: "./plugin", args: ["a"], env: [{ name: "A", value: "b" }] } } },
  ],
  contexts: [{ name: "a", context: { cluster: "a", user: "a", namespace: "a" } }],
};

const patches = (type: string, runs: number): Target => ({
  runs,
  make: (dice) => patchOf(dice, type),
  run: tryPatch,
  errors: [ApiError],
});

export const TARGETS: Record<string, Target> = {
  cel: {
    runs: 600,
    make: texts(
      specCases.map(({ original }) => original.expr),
      grammars.expression,
    ),
    run: (source) =>
      cel.compile(source, { variables: CEL_TYPES, hasBind: true, isStored: true }).evaluate(CEL_VARIABLES),
    errors: [cel.CompileError],
  },
  patterns: {
    runs: 100,
    make: texts(["^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", "(?i)(a|b){2,5}\\d+\\pL"], grammars.pattern),
    run: (map) =>
      cel
        .compile("text.matches(map) && text.findAll(map) == []", { variables: CEL_TYPES })
        .evaluate({ ...CEL_VARIABLES, map }),
    errors: [],
  },
  quantities: {
    runs: 500,
    make: texts(["1.5Gi", "100m", "1e3", "-12.345k"], grammars.quantity),
    run: (text) => [quantities.roundUpToMilli(text), quantities.formatQuantity(quantities.addQuantities(text, text))],
    errors: [quantities.QuantityError],
  },
  "label-selectors": {
    runs: 300,
    make: texts(["a=b,c!=d,!e", "example.com/a in (b, c),d notin (e),f>1"], grammars.labelSelector),
    run(text) {
      const requirements = selectors.parseLabelSelector(text);
      return [selectors.formatRequirements(requirements), selectors.compileRequirements(requirements)({ a: "1" })];
    },
    errors: [ApiError],
  },
  "field-selectors": {
    runs: 300,
    make: texts(["metadata.name=a,status.phase!=Running", "a==b\\,c\\=d\\\\"]),
    run: (text) => selectors.formatFieldSelector(selectors.parseFieldSelector(text)),
    errors: [ApiError],
  },
  durations: {
    runs: 300,
    make: texts(["1h30m", "-1.5s"], grammars.duration),
    run: (text) => formatDurationNanos(parseDurationNanos(text) ?? 0n),
    errors: [],
  },
  cron: {
    runs: 150,
    make: texts(
      ["*/5 1-3,7 * jan-mar mon", "CRON_TZ=Asia/Tokyo 0 0 29 2 *", "@every 1h30m", "@daily"],
      grammars.schedule,
    ),
    run: (text) => parseSchedule(text).next(Date.UTC(2030, 0)),
    errors: [CronError],
  },
  formats: {
    runs: 300,
    make: texts([
      ..."2024-03-25T14:05:00.5+02:00 1.2.3-rc.1+b https://u:p@example.test:1/a%20b?c=d#e ::ffff:1.2.3.4/120 a@example.test".split(
        " ",
      ),
      "3 days 1h",
      "rgb(1, 2, 3)",
      "YWJj",
    ]),
    run: (text) =>
      [parseRfc3339Nanos, parseSemver, parseRequestUri, parseIp, parseCidr, ...FORMATS.map(stringFormat)].map((read) =>
        read(text),
      ),
    errors: [],
  },
  "json-path": {
    runs: 200,
    make: texts(['.a[?(@.a=="b")].a', "..a[0:2]['a']", ".a[*].a[0,1]"], grammars.jsonPath),
    run: (text) => compileJsonPath(text)?.(nested(300)),
    errors: [],
  },
  json: {
    runs: 200,
    make: (dice) => mutatedText(dice, jsonSeeds()),
    run: (text) => stringifyJson(parseJson(text, [])),
    errors: [DecodeError],
  },
  yaml: {
    runs: 200,
    make: (dice) => texts(dice.oneIn(2) ? yamlSeeds() : YAML_CASES.map(([text]) => text), grammars.yaml)(dice),
    run: (text) => parseYamlDocuments(text, []).map(stringifyYaml),
    errors: [DecodeError],
  },
  protobuf: {
    runs: 300,
    make(dice) {
      const index = dice.below(encodedSamples().length);
      return { index, bytes: mutatedBytes(dice, encodedSamples()[index].bytes) };
    },
    run({ index, bytes }) {
      const { schema } = encodedSamples()[index];
      return encodeProtobuf(
        schema,
        decodeObject(
          schema,
          decodeProtobuf(bytes, () => schema),
        ),
      );
    },
    errors: [DecodeError],
  },
  objects: {
    runs: 300,
    make(dice) {
      const { resource, object } = dice.pick(samples);
      return { resource, object: mutatedValue(dice, object) };
    },
    run: tryCreate,
    errors: [ApiError],
  },
  "json-patch": patches("json", 100),
  "merge-patch": patches("merge", 100),
  "strategic-patch": patches("strategic", 100),
  apply: patches("apply", 100),
  "kubelet-flags": {
    runs: 300,
    make(dice) {
      const index = dice.below(FLAG_TYPES.length);
      const { accepts, refuses } = FLAG_TYPES[index];
      return { index, text: mutatedText(dice, [...accepts, ...refuses].flat()) };
    },
    run({ index, text }) {
      const flag = new FLAG_TYPES[index].Var();
      flag.set(text);
      return flag.string();
    },
    errors: [FlagError],
  },
  "own-flags": {
    runs: 200,
    make(dice) {
      const seeds = {
        duration: "1h30m",
        listenAddress: "[::1]:80",
        runtimeConfig: "extensions/v1beta1=true",
        namespaceName: "a-b",
      };
      const [name, seed] = dice.pick(Object.entries(seeds));
      return { name, text: mutatedText(dice, [seed]) };
    },
    run: ({ name, text }) => ({ ...flagValues })[name](text),
    errors: [InvalidArgumentError],
  },
  traces: { runs: 300, make: texts(TRACES), run: readTrace, errors: [Error] },
  "trace-columns": {
    runs: 100,
    make: texts(["submit=When:ms,run=Took:m,gpus=Cards,memory=RAM:Gi"]),
    run: (text) => readTrace("When,Took,Cards,RAM\n5,2,4,1.5", { columns: parseMapping(text) }),
    errors: [Error],
  },
  "pod-lists": { runs: 100, make: texts(TRACES.slice(-1)), run: readPodList, errors: [Error] },
  "node-lists": {
    runs: 100,
    make: texts(["sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,8,V100\n"]),
    run: readNodeList,
    errors: [Error, FleetError],
  },
  fleets: {
    runs: 200,
    make: (dice) =>
      dice.oneIn(2) ? [mutatedValue(dice, dice.pick(FLEETS))] : texts(["4xa100-8,2xh100-8-mig"], grammars.fleet)(dice),
    run: (input) => (typeof input === "string" ? fleetFromShortForm(input) : fleetFromDocuments(input, "fleet.yaml")),
    errors: [FleetError],
  },
  kubeconfig: {
    runs: 200,
    make: (dice) => stringifyJson(mutatedValue(dice, KUBECONFIG)),
    run: async (text) => currentContext(await parseKubeconfig(text, "/nowhere")),
    errors: [Error, DecodeError],
  },
};
