// Checked by the compiler alone, here and against the packed declarations. Each marked line must fail to compile.
import type * as k8s from "@kubernetes/client-node";
import {
  type AppWrapper,
  convert,
  deployments,
  deploymentsV1beta1,
  type eventsV1,
  type extensionsV1beta1,
  type Pod,
  type PodSchedulingContextStatus,
  type resourceV1alpha2,
  toProtobuf,
  validate,
  withDefaults,
} from "berth/api";
import {
  appsV1,
  appWrapper,
  appWrapperGenericResource,
  appWrapperResourceList,
  appWrapperSpec,
  appWrapperStatus,
  batchV1,
  builderFor,
  coreV1,
  extract,
  metaV1,
  resourceV1,
  schedulingSpecTemplate,
} from "berth/apply";
import * as api from "berth/client";

declare const client: api.Client;
declare const is: <T>(value: T) => void;

export async function typesHold(): Promise<void> {
  is<string | undefined>((await client.get(api.pods, "a")).spec.nodeName);
  is<string>((await client.create(api.pods, { metadata: { name: "a" } })).metadata.uid);
  // @ts-expect-error
  await client.create(api.pods, { spec: { containres: [] } });
  // @ts-expect-error
  await client.create(api.pods, { spec: { containers: [{ name: 1 }] } });
  // @ts-expect-error
  await client.create(api.pods, appsV1.deployment("a"));
  await client.create(api.pods, { spec: { resourceClaims: [{ name: "a", source: { resourceClaimName: "b" } }] } });
  await client.patch(api.pods, "a", {
    type: "merge",
    body: { metadata: { labels: { gone: null } }, spec: { nodeName: null } },
  });
  // @ts-expect-error
  await client.patch(api.pods, "a", { type: "merge", body: { spec: { nodename: "a" } } });
  for await (const { object } of client.watch(api.jobs)) is<number | undefined>(object.spec.parallelism);
  await client.update(api.pods, await client.get(api.pods, "a"));

  is<AppWrapper>(await client.apply(appWrapper("a", "b")));
  is<number | undefined>((await client.apply(appsV1.deployment("a"))).spec.replicas);
  const item = appWrapperGenericResource().withDesiredAvailable(0).withGenericTemplate(batchV1.job("a"));
  appWrapper("a", "b")
    .withLabels({ a: "b" })
    .withUID("a")
    .withAPIVersion("a")
    .withOwnerReferences(metaV1.ownerReference().withUID("a"))
    .withStatus(appWrapperStatus().withTotalCPU(1).withSucceeded(1).withControllerFirstTimestamp(new Date()))
    .withSpec(
      appWrapperSpec()
        .withSchedSpec(schedulingSpecTemplate().withRequeuing((requeuing) => requeuing.withGrowthType("none")))
        .withSelector(metaV1.labelSelector())
        .withService((service) => service.withSpec(coreV1.serviceSpec()))
        .withAggrResources(appWrapperResourceList().withGenericItems(item, { replicas: 1 })),
    );
  // @ts-expect-error
  appWrapperSpec().withPriorty(1);
  // @ts-expect-error
  appWrapperSpec().withSchedulingSpec({});
  // @ts-expect-error
  appWrapperSpec().withPriority("1");
  // @ts-expect-error
  appWrapperSpec().withSchedSpec({ minAvailabel: 1 });
  // @ts-expect-error
  appWrapper("a").withSpec(appWrapperStatus());
  // @ts-expect-error
  coreV1.podSpec().withContainers(coreV1.volume());
  // @ts-expect-error
  coreV1.container().withArgs(["a"]);
  // @ts-expect-error
  coreV1.podSpec().withDnsPolicy("None");
  coreV1
    .podSpec()
    .withDNSPolicy("None")
    .withContainers((c) => c.withTTY(false).withLivenessProbe((p) => p.withHTTPGet({ port: 80 })));
  coreV1.podTemplateSpec().withLabels({}).withSpec({});
  resourceV1.deviceAttribute().withIntValue(0);

  const owned = extract(await client.get(api.deployments, "a"), "me");
  owned.get("spec")?.get("template")?.get("spec")?.withDNSPolicy("None").get("containers")?.[0]?.withImage("b");
  await client.apply(api.deployments, owned);
  is<number | undefined>((await client.apply(owned)).spec.replicas);
  await client.apply(extract(await client.get(api.appWrappers, "a"), "me").withSpec((spec) => spec.withSchedSpec({})));

  interface Widget extends api.KubeObject {
    spec?: { name?: string; uid?: string; ports?: number[] };
  }
  const widget = builderFor<Widget>({});
  await client.apply(widget("a").withSpec((spec) => spec.withUid("a").withPorts(1, 2)));
  // @ts-expect-error
  widget("a").withSpec((spec) => spec.withPort(1));

  is<PodSchedulingContextStatus>({ resourceClaims: [{ name: "a", unsuitableNodes: [] }] });
  is<resourceV1alpha2.ResourceClaimSpec>({ resourceClassName: "a" });
  is<extensionsV1beta1.ThirdPartyResourceData>({ metadata: {}, data: "" });
  is<eventsV1.EventSeries["count"]>(1);
  is<Pod>(withDefaults(api.pods, {}));
  is<extensionsV1beta1.Deployment>(convert(deployments, {}, deploymentsV1beta1));
}

export async function clientNodeObjectsPass(given: {
  pod: k8s.V1Pod;
  deployment: k8s.V1Deployment;
  cronJob: k8s.V1CronJob;
  node: k8s.V1Node;
  lease: k8s.V1Lease;
  event: k8s.CoreV1Event;
  budget: k8s.V1PodDisruptionBudget;
  policy: k8s.V1NetworkPolicy;
  limits: k8s.V1LimitRange;
  slice: k8s.V1ResourceSlice;
  claim: k8s.ResourceV1ResourceClaim;
  definition: k8s.V1CustomResourceDefinition;
}): Promise<void> {
  await client.create(api.pods, given.pod);
  await client.update(api.deployments, given.deployment);
  await client.apply(api.cronJobs, given.cronJob);
  await client.apply(given.node);
  await client.create(api.nodes, given.node);
  await client.create(api.leases, given.lease);
  await client.create(api.events, given.event);
  await client.create(api.podDisruptionBudgets, given.budget);
  await client.create(api.networkPolicies, given.policy);
  await client.create(api.limitRanges, given.limits);
  await client.create(api.resourceSlices, given.slice);
  await client.create(api.resourceClaims, given.claim);
  await client.create(api.customResourceDefinitions, given.definition);
  validate(api.pods, given.pod);
  toProtobuf(given.pod);
  extract(given.pod, "me").withLabels({});
}
