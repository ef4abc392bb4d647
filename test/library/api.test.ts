import { readFileSync } from "node:fs";
import { V1MicroTime } from "@kubernetes/client-node";
import * as api from "berth/api";
import fc from "fast-check";
import protobuf from "protobufjs";
import { describe, expect, test } from "vitest";
import { applyMergePatch } from "../../src/api/patch/merge.ts";
import { samples as oldSamples, securityPolicy, thirdParty } from "../legacy/manifests.ts";
import { arbitraryObject, builtInResources } from "../support/arbitrary-objects.ts";
import { coreRows } from "../support/core-cases/index.ts";
import { objectOf } from "../support/core-cases/rows.ts";
import { samplesOf130 } from "../support/samples-1.30.ts";
import { coreSamples } from "../support/samples/core.ts";
import { deviceSamples } from "../support/samples/devices.ts";
import { groupSamples } from "../support/samples/groups.ts";

const { convert, validate, withDefaults } = api;
const metadata = { name: "a" };
const containers = [{ name: "a", image: "a" }];
const [widgetDefinition] = api.parseManifests(readFileSync("examples/library/widgets.yaml"));
const widgets = api.resourceFromDefinition<any>(widgetDefinition);
const [wrapper]: any = api
  .parseManifests(readFileSync("examples/app-wrapper.yaml"))
  .filter(({ kind }) => kind === "AppWrapper");
const summary = (faults) =>
  [...new Set(faults.map(({ reason, field }) => `${reason.replace("FieldValue", "")} ${field}`))].toSorted(
    (a: any, b: any) => (a < b ? -1 : 1),
  );

describe("without a server", () => {
  test("whatever a server stores is valid", () => {
    const objects = [...coreSamples, ...groupSamples, ...deviceSamples, ...samplesOf130].map(({ object }) => object);
    for (const object of [
      ...objects,
      ...Object.values(oldSamples),
      securityPolicy("a"),
      thirdParty("a-b.example.com", "v1"),
      wrapper,
      widgetDefinition,
    ]) {
      expect.soft(validate(object), `${object.kind} ${object.metadata.name}`).toEqual([]);
    }
  });

  test("the core kinds have the faults that a server finds", () => {
    for (const row of coreRows.filter(({ subresource, status }) => !subresource && !status)) {
      const object = objectOf(row, "a");
      const faults = row.patch
        ? validate(applyMergePatch(withDefaults(object), row.patch) as object, object)
        : validate(object);
      expect.soft(summary(faults), row.name).toEqual(row.faults);
    }
  });

  test.each([
    [
      api.pods,
      { metadata, spec: { containers: [{ ...containers[0], imagee: "a" }] } },
      ["Forbidden spec.containers[0].imagee"],
    ],
    [api.pods, { metadata, spec: { containers: "a" } }, ["TypeInvalid spec.containers"]],
    [api.pods, { metadata: { generateName: "a-" }, spec: { containers } }, []],
    [
      api.pods,
      { metadata, spec: { containers, resourceClaims: [{ name: "a", source: { resourceClaimName: "b" } }] } },
      [],
    ],
    [
      api.deviceClasses,
      { metadata, spec: { selectors: [{ cel: { expression: "device.(" } }] } },
      ["Invalid spec.selectors[0].cel.expression"],
    ],
    [api.appWrappers, { metadata, spec: { resources: { genericItems: [{}] } } }, ["Forbidden spec"]],
    [api.appWrappers, { metadata, spec: { priority: "high", resources: {} } }, ["TypeInvalid spec.priority"]],
    [widgets, { metadata, spec: { size: 11 } }, ["Invalid spec"]],
    [
      api.podSchedulingContexts,
      {
        metadata,
        spec: {
          potentialNodes: Array.from(
            { length: api.LIMITS.resourceV1alpha2.podSchedulingNodeListMaxSize + 1 },
            (_, i) => `n${i}`,
          ),
        },
      },
      ["TooLong spec.potentialNodes"],
    ],
  ])("validation %#", (resource: any, object: any, faults) => {
    expect(summary(validate(resource, object))).toEqual(faults);
  });

  test("defaults are given to a copy", () => {
    const pod = { metadata, spec: { containers } };
    expect(withDefaults(api.pods, pod)).toMatchObject({
      kind: "Pod",
      spec: { restartPolicy: "Always", containers: [{ imagePullPolicy: "Always" }] },
    });
    expect(pod).toEqual({ metadata: { name: "a" }, spec: { containers: [{ name: "a", image: "a" }] } });
    expect(withDefaults(widgets, { metadata, spec: {} }).spec).toEqual({ size: 1 });
    expect(withDefaults(api.resourceClaimsV1alpha2, { spec: { resourceClassName: "a" } }).spec.allocationMode).toBe(
      api.ALLOCATION_MODES.waitForFirstConsumer,
    );
  });

  test.each([
    [oldSamples.deployments, api.deployments, api.deploymentsV1beta1, { selector: { matchLabels: { app: "web" } } }],
    [
      oldSamples.ingresses,
      api.ingresses,
      api.ingressesV1beta1,
      { defaultBackend: { service: { name: "web", port: { number: 80 } } } },
    ],
    [
      oldSamples.horizontalpodautoscalers,
      api.horizontalPodAutoscalersV1,
      api.horizontalPodAutoscalersV1beta1,
      { scaleTargetRef: { name: "web" }, maxReplicas: 5 },
    ],
  ])("conversion %# goes there and back", (old, there: any, back: any, spec) => {
    const converted: any = convert(old, there);
    expect(converted).toMatchObject({ apiVersion: api.apiVersionOf(there), spec });
    expect(validate(converted)).toEqual([]);
    expect(convert(converted, back)).toMatchObject(old);
  });

  test("an Event converts between its groups", () => {
    expect(convert(api.events, { metadata, message: "m", involvedObject: { name: "p" } }, api.eventsV1)).toMatchObject({
      note: "m",
      regarding: { name: "p" },
    });
  });

  test.each([
    [
      () => convert(api.resourceClaimsV1alpha2, {}, api.resourceClaims),
      "no conversion from ResourceClaim of resource.k8s.io/v1alpha2",
    ],
    [() => validate({ apiVersion: "example.com/v1", kind: "Other" }), "resourceFromDefinition"],
    [() => withDefaults({ metadata }), "needs an apiVersion and a kind"],
    [() => api.resourceFromDefinition({ ...widgetDefinition, metadata }), "metadata.name: Invalid"],
    [() => api.resourceFromDefinition(widgetDefinition, "v2"), "has no version v2"],
    [() => api.fromYaml(api.pods, "apiVersion: v1\nkind: Node"), "expected a Pod of v1, but this is a Node of v1"],
    [() => api.fromJson('{"apiVersion":"v1","kind":"Pod","spek":{}}'), "spek: unknown field"],
    [() => api.fromJson("[]"), "expected an object"],
    [() => api.fromProtobuf(Buffer.from("k8s\0\xff")), "protobuf"],
    [() => api.toProtobuf(wrapper), "has a protobuf form"],
    [() => api.toJson(api.configMaps, { data: new Map() } as any), "data: a Map has no JSON form"],
    [() => api.toJson(api.leases, { spec: { renewTime: new Date("") } }), "spec.renewTime: the Date is invalid"],
    [() => api.toJson(((loop: any) => (loop.a = loop))({})), "may not nest"],
  ])("misuse %# is named", (call, message) => {
    expect(call).toThrow(message);
  });
});

describe("encodings", () => {
  test.each(builtInResources)("$kind of $version passes through all three", (resource) => {
    for (const object of fc.sample(arbitraryObject(resource, 0.4), { seed: 1, numRuns: 2 })) {
      const expected = api.fromJson(resource, api.toJson(object));
      expect(expected).toMatchObject(object);
      expect(api.fromYaml(api.toYaml(object))).toEqual(expected);
      expect(api.fromProtobuf(api.toProtobuf(object))).toEqual(expected);
    }
  });

  test("objects of @kubernetes/client-node get their fields' names and Kubernetes' times", () => {
    const at = "2030-01-02T03:04:05";
    const lease = {
      metadata: { creationTimestamp: new Date(`${at}.5Z`) },
      spec: { renewTime: new V1MicroTime(`${at}.5Z`) },
    };
    expect(JSON.parse(api.toJson(api.leases, lease))).toMatchObject({
      metadata: { creationTimestamp: `${at}Z` },
      spec: { renewTime: `${at}.500000Z` },
    });
    const schema = {
      properties: { _default: { _default: { _from: 1 }, _enum: [1], ref: "a", x_kubernetes_int_or_string: true } },
    };
    const definition: any = { spec: { versions: [{ schema: { openAPIV3Schema: schema } }] } };
    expect(
      JSON.parse(api.toJson(api.customResourceDefinitions, definition)).spec.versions[0].schema.openAPIV3Schema,
    ).toEqual({
      properties: { _default: { default: { _from: 1 }, enum: [1], $ref: "a", "x-kubernetes-int-or-string": true } },
    });
    const generictemplate = { apiVersion: "v1", kind: "LimitRange", spec: { limits: [{ _default: { cpu: "1" } }] } };
    expect(api.toYaml(api.appWrappers, { spec: { resources: { GenericItems: [{ generictemplate }] } } })).toContain(
      "- default:",
    );
  });

  test("JSON is read from bytes as people save them", () => {
    const text = '\uFEFF{"apiVersion":"v1","kind":"ConfigMap",\r\n"data":{"a":"é"}}';
    for (const source of [text, Buffer.from(text), Buffer.from(text, "utf16le")])
      expect(api.fromJson(api.configMaps, source).data).toEqual({ a: "é" });
  });
});

// No server has these kinds any more, so protobufjs stands in, with the field numbers of client-go 1.5.1.
describe("the retired kinds", () => {
  const { root } = protobuf.parse(`
    syntax = "proto2";
    message Envelope { optional Type type = 1; optional bytes raw = 2; }
    message Type { optional string apiVersion = 1; optional string kind = 2; }
    message Meta { optional string name = 1; optional string namespace = 3; }
    message Time { optional int64 seconds = 1; }
    message Named { optional string name = 1; }
    message Selector { map<string, string> matchLabels = 1; }
    message Template { optional Meta metadata = 1; optional PodSpec spec = 2; }
    message PodSpec { repeated Named containers = 2; }
    message Job { optional Meta metadata = 1; optional JobSpec spec = 2; optional JobStatus status = 3; }
    message JobSpec { optional int32 parallelism = 1; optional int32 completions = 2; optional int64 activeDeadlineSeconds = 3;
      optional Selector selector = 4; optional bool autoSelector = 5; optional Template template = 6; }
    message JobStatus { repeated Condition conditions = 1; optional Time startTime = 2; optional Time completionTime = 3;
      optional int32 active = 4; optional int32 succeeded = 5; optional int32 failed = 6; }
    message Condition { optional string type = 1; optional string status = 2; optional Time lastProbeTime = 3;
      optional Time lastTransitionTime = 4; optional string reason = 5; optional string message = 6; }
    message HorizontalPodAutoscaler { optional Meta metadata = 1; optional ScalerSpec spec = 2; optional ScalerStatus status = 3; }
    message ScalerSpec { optional Reference scaleRef = 1; optional int32 minReplicas = 2; optional int32 maxReplicas = 3;
      optional Target cpuUtilization = 4; }
    message Reference { optional string kind = 1; optional string name = 2; optional string apiVersion = 3; optional string subresource = 4; }
    message Target { optional int32 targetPercentage = 1; }
    message ScalerStatus { optional int64 observedGeneration = 1; optional Time lastScaleTime = 2; optional int32 currentReplicas = 3;
      optional int32 desiredReplicas = 4; optional int32 currentCPUUtilizationPercentage = 5; }
    message ThirdPartyResource { optional Meta metadata = 1; optional string description = 2; repeated Named versions = 3; }
    message ThirdPartyResourceData { optional Meta metadata = 1; optional bytes data = 2; }
    message ThirdPartyResourceDataList { repeated ThirdPartyResourceData items = 2; }`);
  const time = (seconds) => `1970-01-01T00:00:0${seconds}Z`;
  const asMessage = (body) =>
    JSON.parse(JSON.stringify(body), (key, value) =>
      key.endsWith("Time") ? { seconds: Date.parse(value) / 1000 } : value,
    );
  const meta = { name: "a", namespace: "b" };

  test.each(
    Object.entries({
      Job: {
        metadata: meta,
        spec: {
          parallelism: 1,
          completions: 2,
          activeDeadlineSeconds: 3,
          selector: { matchLabels: { a: "b" } },
          autoSelector: true,
          template: { metadata: meta, spec: { containers: [{ name: "c" }] } },
        },
        status: {
          conditions: [
            { type: "a", status: "b", lastProbeTime: time(1), lastTransitionTime: time(2), reason: "c", message: "d" },
          ],
          startTime: time(3),
          completionTime: time(4),
          active: 5,
          succeeded: 6,
          failed: 7,
        },
      },
      HorizontalPodAutoscaler: {
        metadata: meta,
        spec: {
          scaleRef: { kind: "a", name: "b", apiVersion: "c", subresource: "d" },
          minReplicas: 1,
          maxReplicas: 2,
          cpuUtilization: { targetPercentage: 3 },
        },
        status: {
          observedGeneration: 4,
          lastScaleTime: time(5),
          currentReplicas: 6,
          desiredReplicas: 7,
          currentCPUUtilizationPercentage: 8,
        },
      },
      ThirdPartyResource: { metadata: meta, description: "a", versions: [{ name: "v1" }, { name: "v2" }] },
      ThirdPartyResourceData: { metadata: meta, data: "e30=" },
      ThirdPartyResourceDataList: { items: [{ metadata: meta, data: "e30=" }] },
    }),
  )("%s", (kind, body) => {
    const [Envelope, Message] = [root.lookupType("Envelope"), root.lookupType(kind)];
    const type = { apiVersion: api.GROUPS.extensionsV1beta1.apiVersion, kind };
    const ours: any = Envelope.decode(api.toProtobuf({ ...type, ...body }).subarray(4));
    expect(ours.type).toEqual({ apiVersion: "extensions/v1beta1", kind });
    expect(Message.toObject(Message.decode(ours.raw), { longs: Number, bytes: String })).toEqual(asMessage(body));
    const theirs = Envelope.encode({
      type,
      raw: Message.encode(Message.fromObject(asMessage(body))).finish(),
    }).finish();
    expect(api.fromProtobuf(Buffer.concat([Buffer.from("k8s\0"), theirs]))).toMatchObject({ ...type, ...body });
  });
});
