import { getOwn, setOwn } from "../../../json.ts";
import { memoize } from "../../../memo.ts";
import type { Draft } from "../../../object.ts";
import { containerTotals, isHugePages, isPodLevelResource } from "../../../pod-resources.ts";
import { formatQuantity } from "../../../quantity.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { allowsOvercommit, defaultResourceList } from "../resource-list.ts";
import { defaultClaimSpec } from "../volume/claim-spec.ts";
import { defaultSharedSources } from "../volume/sources.ts";
import { dropDisabledContainerFields, dropDisabledPodFields, dropInitContainerAnnotations } from "./disabled-fields.ts";
import { parseImage } from "./image.ts";

const DEFAULT_FILE_MODE = 0o644;

const pullPolicyFor = memoize((image) => {
  const reference = parseImage(image);
  return reference && (reference.tag ?? (reference.digest ? "" : "latest")) === "latest" ? "Always" : "IfNotPresent";
});

function defaultHttpGet(action: Draft<v1.HTTPGetAction> | undefined): void {
  if (!action) return;
  action.path ||= "/";
  action.scheme ||= "HTTP";
}

function defaultProbe(probe: Draft<v1.Probe> | undefined): void {
  if (!probe) return;
  probe.timeoutSeconds ||= 1;
  probe.periodSeconds ||= 10;
  probe.successThreshold ||= 1;
  probe.failureThreshold ||= 3;
  defaultHttpGet(probe.httpGet);
  if (probe.grpc) probe.grpc.service ??= "";
}

function defaultFieldRefs({ fieldRef, resourceFieldRef }: Draft<Omit<v1.DownwardAPIVolumeFile, "path">>): void {
  if (fieldRef) fieldRef.apiVersion ||= "v1";
  if (resourceFieldRef) resourceFieldRef.divisor ??= "0";
}

function defaultResources(resources: Draft<v1.ResourceRequirements> | undefined): void {
  defaultResourceList(resources?.limits);
  defaultResourceList(resources?.requests);
}

function defaultContainer(container: Draft<v1.Container>): void {
  container.imagePullPolicy ||= pullPolicyFor(container.image ?? "");
  container.terminationMessagePath ||= "/dev/termination-log";
  container.terminationMessagePolicy ||= "File";
  defaultResources((container.resources ??= {}));
  for (const port of container.ports ?? []) port.protocol ||= "TCP";
  for (const { valueFrom } of container.env ?? []) if (valueFrom) defaultFieldRefs(valueFrom);
  defaultProbe(container.livenessProbe);
  defaultProbe(container.readinessProbe);
  defaultProbe(container.startupProbe);
  defaultHttpGet(container.lifecycle?.postStart?.httpGet);
  defaultHttpGet(container.lifecycle?.preStop?.httpGet);
  dropDisabledContainerFields(container);
}

function defaultVolume(volume: Draft<v1.Volume>): void {
  if (Object.entries(volume).every(([member, value]) => member === "name" || value === undefined)) volume.emptyDir = {};
  const { secret, configMap, downwardAPI, projected, ephemeral } = volume;
  for (const files of [secret, configMap, downwardAPI, projected]) if (files) files.defaultMode ??= DEFAULT_FILE_MODE;
  downwardAPI?.items?.forEach(defaultFieldRefs);
  for (const source of projected?.sources ?? []) {
    source.downwardAPI?.items?.forEach(defaultFieldRefs);
    if (source.serviceAccountToken) source.serviceAccountToken.expirationSeconds ??= 3600;
  }
  if (ephemeral?.volumeClaimTemplate) defaultClaimSpec((ephemeral.volumeClaimTemplate.spec ??= {}));
  defaultSharedSources(volume);
}

/** `serviceAccount` is the older name of `serviceAccountName`, and mirrors it. */
function syncServiceAccountAlias(spec: Draft<v1.PodSpec>): void {
  if (spec.serviceAccountName === spec.serviceAccount) return;
  spec.serviceAccountName ||= spec.serviceAccount;
  spec.serviceAccount = spec.serviceAccountName;
}

export function defaultPodSpec(spec: Draft<v1.PodSpec>): void {
  spec.restartPolicy ||= "Always";
  spec.terminationGracePeriodSeconds ??= 30;
  spec.dnsPolicy ||= "ClusterFirst";
  spec.securityContext ??= {};
  spec.schedulerName ||= "default-scheduler";
  syncServiceAccountAlias(spec);
  spec.containers.forEach(defaultContainer);
  spec.initContainers?.forEach(defaultContainer);
  spec.ephemeralContainers?.forEach(defaultContainer);
  spec.volumes?.forEach(defaultVolume);
  defaultResourceList(spec.overhead);
  defaultResources(spec.resources);
  dropDisabledPodFields(spec);
}

function fillIn(
  resources: Draft<v1.ResourceRequirements>,
  side: "requests" | "limits",
  name: string,
  amount: string,
): void {
  if (getOwn(resources[side], name) === undefined) setOwn((resources[side] ??= {}), name, amount);
}

function defaultRunningContainer({ resources, ports }: Draft<v1.Container>, usesHostNetwork: boolean): void {
  const limits = resources?.limits;
  if (resources) for (const name in limits) fillIn(resources, "requests", name, limits[name] ?? "0");
  if (usesHostNetwork) for (const port of ports ?? []) if (port.containerPort) port.hostPort ||= port.containerPort;
}

function defaultPodLevelResources(spec: v1.PodSpec, resources: Draft<v1.ResourceRequirements>): void {
  if (!resources.limits && !resources.requests) return;
  for (const [name, amount] of containerTotals(spec, "limits"))
    if (isHugePages(name) && getOwn(resources.requests, name) === undefined)
      fillIn(resources, "limits", name, formatQuantity(amount));
  if (!resources.limits) return;
  for (const [name, amount] of containerTotals(spec, "requests"))
    if (isPodLevelResource(name) && allowsOvercommit(name)) fillIn(resources, "requests", name, formatQuantity(amount));
  for (const [name, amount] of Object.entries(resources.limits))
    if (isPodLevelResource(name)) fillIn(resources, "requests", name, amount);
}

/** Each of `podIP` and `podIPs` fills in for the other, and `podIP` wins where they disagree. */
function defaultPodStatus(status: Draft<v1.PodStatus>): void {
  const first = status.podIPs?.[0]?.ip;
  if (status.podIP && status.podIP !== first) status.podIPs = [{ ip: status.podIP }];
  else if (first) status.podIP ||= first;
  for (const statuses of [status.containerStatuses, status.initContainerStatuses, status.ephemeralContainerStatuses]) {
    for (const { allocatedResources, resources } of statuses ?? []) {
      defaultResourceList(allocatedResources);
      defaultResources(resources);
    }
  }
}

/** A pod gets some defaults that a template does not. */
function defaultRunningSpec(spec: Draft<v1.PodSpec>): void {
  defaultPodSpec(spec);
  spec.enableServiceLinks ??= true;
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) spec.terminationGracePeriodSeconds = 1;
  const usesHostNetwork = spec.hostNetwork === true;
  for (const container of spec.containers) defaultRunningContainer(container, usesHostNetwork);
  for (const container of spec.initContainers ?? []) defaultRunningContainer(container, usesHostNetwork);
  if (spec.resources) defaultPodLevelResources(spec, spec.resources);
}

export function defaultPod(pod: Draft<v1.Pod>, old?: v1.Pod): void {
  dropInitContainerAnnotations(pod.metadata);
  if (pod.spec !== old?.spec) defaultRunningSpec(pod.spec);
  if (pod.status) defaultPodStatus(pod.status);
}
