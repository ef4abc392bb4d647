import * as apply from "berth/apply";
import { expect, test } from "vitest";
import { typePackages } from "../../src/api/facts/index.ts";
import { libraryNameOf } from "../../src/api/facts/special-types.ts";

const { appWrapper, appWrapperSpec, coreV1, extract, metaV1 } = apply;
const WRAPPER = { apiVersion: "workload.codeflare.dev/v1beta1", kind: "AppWrapper" };
const date = new Date("2030-01-02T03:04:05.678Z");

test.each([
  [
    "nothing but the name is set at first",
    appWrapper("a", "b"),
    { ...WRAPPER, metadata: { name: "a", namespace: "b" } },
  ],
  ["a part starts empty", appWrapperSpec(), {}],
  [
    "zeros are kept",
    coreV1.container().withTTY(false).withImage("").withResources({}),
    { tty: false, image: "", resources: {} },
  ],
  ["the last scalar wins", appWrapperSpec().withPriority(1).withPriority(0), { priority: 0 }],
  [
    "the last struct wins",
    appWrapperSpec().withSchedSpec({ minAvailable: 1 }).withSchedSpec({}),
    { schedulingSpec: {} },
  ],
  [
    "a function edits a struct",
    appWrapperSpec()
      .withSchedSpec({ minAvailable: 1 })
      .withSchedSpec((spec) => spec.withRequeuing({})),
    { schedulingSpec: { minAvailable: 1, requeuing: {} } },
  ],
  ["undefined unsets", appWrapperSpec().withPriority(1).withPriority(undefined), {}],
  ["lists append", coreV1.container().withArgs("a").withArgs().withArgs("a", "b"), { args: ["a", "a", "b"] }],
  ["no items and no entries set nothing", coreV1.podSpec().withVolumes().withNodeSelector({}), {}],
  [
    "maps merge",
    coreV1.podSpec().withNodeSelector({ a: "1", b: "1" }).withNodeSelector({ b: "" }),
    { nodeSelector: { a: "1", b: "" } },
  ],
  [
    "metadata is set from the object",
    coreV1.podTemplateSpec().withUID("a").withFinalizers("b").withLabels({ c: "d" }),
    { metadata: { uid: "a", finalizers: ["b"], labels: { c: "d" } } },
  ],
  ["inlined structs are flattened", coreV1.probe().withTCPSocket({ port: 0 }), { tcpSocket: { port: 0 } }],
  ["a time has seconds", coreV1.podStatus().withStartTime(date), { startTime: "2030-01-02T03:04:05Z" }],
  [
    "a micro time has six decimals",
    apply.appWrapperCondition().withLastUpdateMicroTime(date),
    { lastUpdateMicroTime: "2030-01-02T03:04:05.678000Z" },
  ],
  [
    "a reference is no object",
    metaV1.ownerReference().withAPIVersion("a").withKind("b"),
    { apiVersion: "a", kind: "b" },
  ],
  [
    "a pod's claim has the shape of 1.30 too",
    coreV1.podResourceClaim().withSource(coreV1.claimSource()),
    { source: {} },
  ],
  [
    "a subresource's body has its type",
    apply.autoscalingV1.scale("a"),
    { apiVersion: "autoscaling/v1", kind: "Scale", metadata: { name: "a" } },
  ],
])("%s", (_, builder: any, json) => {
  expect(builder.toJSON()).toStrictEqual(json);
  expect(JSON.parse(JSON.stringify(builder))).toEqual(json);
});

/** The methods of MCAD's Go apply configurations, with the field that each writes if that is not the method's own name. */
test.each(
  Object.entries({
    appWrapperSpec:
      "Priority PrioritySlope=priorityslope Service AggrResources=resources Selector SchedSpec=schedulingSpec",
    appWrapperService: "Spec",
    appWrapperResourceList: "GenericItems=GenericItems",
    appWrapperGenericResource:
      "DesiredAvailable=replicas MinAvailable=minavailable Allocated Priority PrioritySlope=priorityslope GenericTemplate=generictemplate CustomPodResources=custompodresources CompletionStatus=completionstatus",
    customPodResourceTemplate: "Replicas Requests Limits",
    schedulingSpecTemplate: "NodeSelector MinAvailable Requeuing DispatchDuration",
    requeuingTemplate: "InitialTimeInSeconds TimeInSeconds MaxTimeInSeconds GrowthType NumRequeuings MaxNumRequeuings",
    dispatchDurationSpec: "Expected Limit Overrun",
    appWrapperCondition: "Type Status LastUpdateMicroTime LastTransitionMicroTime Reason Message",
    pendingPodSpec: "PodName=podname Conditions",
    appWrapperStatus:
      "Pending Running Succeeded=Succeeded Failed MinAvailable=template CanRun=canrun IsDispatched=isdispatched State Message SystemPriority=systempriority " +
      "QueueJobState=queuejobstate ControllerFirstTimestamp=controllerfirsttimestamp ControllerFirstDispatchTimestamp=controllerfirstdispatchtimestamp " +
      "FilterIgnore=filterignore Sender Local Conditions PendingPodConditions=pendingpodconditions TotalCPU=totalcpu TotalMemory=totalmemory TotalGPU=totalgpu " +
      "RequeueingTimeInSeconds NumberOfRequeueings",
  }),
)("%s has Go's methods", (constructor, methods) => {
  const constructors: any = apply;
  for (const [go, field = go[0].toLowerCase() + go.slice(1)] of methods.split(" ").map((method) => method.split("=")))
    expect(Object.keys(constructors[constructor]()[`with${go}`]({ a: 1 }).toJSON())).toEqual([field]);
});

test("every struct of every served group has a constructor", () => {
  const groups: any = apply;
  for (const { name, structs } of typePackages().filter(({ apiVersion }) => apiVersion))
    expect(
      Object.values<any>(groups[libraryNameOf(name)]).map((make) => make("a").toJSON()),
      name,
    ).toHaveLength(structs.length);
});

test("as in Go, a struct is held by reference, and a list's items and a map's entries are copied", () => {
  const [spec, container, labels] = [coreV1.podSpec(), coreV1.container(), JSON.parse('{"__proto__":"a"}')];
  const pod = coreV1.pod("a").withSpec(spec).withLabels(labels);
  spec.withContainers(container.withName("one"));
  spec.withContainers(container.withName("two"));
  labels.late = "b";
  pod.toJSON().spec.containers.pop();
  expect(pod.toJSON().spec).toEqual({ containers: [{ name: "one" }, { name: "two" }] });
  expect(Object.entries(pod.toJSON().metadata.labels)).toEqual([["__proto__", "a"]]);
});

const applied = { manager: "me", operation: "Apply", apiVersion: "autoscaling/v1", fieldsV1: { "f:spec": {} } };

test.each([
  [(any) => any(coreV1.podSpec()).withContainers(undefined), "withContainers was given undefined"],
  [(any) => any(coreV1.container()).withArgs(["a"]), "write withArgs(...list)"],
  [(any) => any(coreV1.container()).withName("a", "b"), "withName takes one value"],
  [(any) => any(coreV1.pod("a")).withSpec(coreV1.container()), "takes a builder of io.k8s.api.core.v1.PodSpec"],
  [(any) => any(coreV1.pod)(), "a Pod needs a name"],
  [() => apply.builderFor({}), "expected a CustomResourceDefinition"],
  [() => extract({ metadata: {} }, "me"), "apiVersion and kind"],
  [() => extract({ ...WRAPPER, metadata: {} }, ""), "name of a field manager"],
  [
    () =>
      extract(
        {
          apiVersion: "autoscaling/v2",
          kind: "HorizontalPodAutoscaler",
          metadata: { name: "a", managedFields: [applied] },
        },
        "me",
      ),
    "read it in that version",
  ],
])("misuse %# is named", (call, message) => {
  expect(() => call((value) => value)).toThrow(message);
});
