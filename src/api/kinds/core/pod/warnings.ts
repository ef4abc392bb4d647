import { FieldPath } from "../../../field-path.ts";
import { milliValue } from "../../../quantity.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { ipWarnings } from "../../../validation/ip.ts";
import { labelValue } from "../../../validation/names.ts";
import { distinct, each, fields, type Rule } from "../../../validation/rules.ts";
import { APP_ARMOR_PREFIX, POD_SECCOMP, SECCOMP_PREFIX } from "./annotations.ts";
import { visitContainers } from "./containers.ts";

/** Warnings are found by rules too, which give each its path. */
export function warn(at: FieldPath, text: string): void {
  at.report("FieldValueInvalid", text, "");
}

export function warningsFrom(find: (root: FieldPath) => void): string[] {
  const root = FieldPath.root();
  find(root);
  return root.faults.map(({ field, message }) => `${field}: ${message}`);
}

const says = (text: string): Rule<unknown> => (_, at) => warn(at, text);

export const DEPRECATED_NODE_LABELS = new Map([
  ["beta.kubernetes.io/arch", 'deprecated since v1.14; use "kubernetes.io/arch" instead'],
  ["beta.kubernetes.io/os", 'deprecated since v1.14; use "kubernetes.io/os" instead'],
  ["failure-domain.beta.kubernetes.io/region", 'deprecated since v1.17; use "topology.kubernetes.io/region" instead'],
  ["failure-domain.beta.kubernetes.io/zone", 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead'],
  ["beta.kubernetes.io/instance-type", 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead'],
  ["node-role.kubernetes.io/master", 'use "node-role.kubernetes.io/control-plane" instead'],
]);

const nodeLabel: Rule<string> = (key, at) => {
  const advice = DEPRECATED_NODE_LABELS.get(key);
  if (advice) warn(at, `${key} is ${advice}`);
};

export const nodeTermWarnings = fields<v1.NodeSelectorTerm>({
  matchExpressions: each(
    fields({
      key: nodeLabel,
      values: each((value, at) => labelValue.faults(value).forEach((fault) => warn(at, `${value} is invalid, ${fault}`))),
    }),
  ),
});

const selectsSomething: Rule<Pick<v1.PodAffinityTerm, "labelSelector">> = ({ labelSelector }, at) => {
  if (!labelSelector) warn(at.child("labelSelector"), "a null labelSelector results in matching no pod");
};

const podAffinity = fields<v1.PodAffinity>({
  requiredDuringSchedulingIgnoredDuringExecution: each(selectsSomething),
  preferredDuringSchedulingIgnoredDuringExecution: each(fields({ podAffinityTerm: selectsSomething })),
});

export const retiredVolumeWarnings = {
  photonPersistentDisk: says("deprecated in v1.11, non-functional in v1.16+"),
  scaleIO: says("deprecated in v1.16, non-functional in v1.22+"),
  flocker: says("deprecated in v1.22, non-functional in v1.25+"),
  storageos: says("deprecated in v1.22, non-functional in v1.25+"),
  quobyte: says("deprecated in v1.22, non-functional in v1.25+"),
  glusterfs: says("deprecated in v1.25, non-functional in v1.26+"),
  cephfs: says("deprecated in v1.28, non-functional in v1.31+"),
  rbd: says("deprecated in v1.28, non-functional in v1.31+"),
};

export function wholeBytes(...names: readonly string[]): Rule<Readonly<Record<string, string>>> {
  return (list, at) => {
    for (const name of names) {
      const amount = list[name];
      if (amount !== undefined && milliValue(amount) % 1000 !== 0)
        warn(at.at(name), `fractional byte value "${amount}" is invalid, must be an integer`);
    }
  };
}

const storage = wholeBytes("storage");
export const claimSpecWarnings = fields<v1.PersistentVolumeClaimSpec>({
  resources: fields({ requests: storage, limits: storage }),
});

const address: Rule<string> = (ip, at) => ipWarnings("", ip).forEach((text) => warn(at, text.slice(": ".length)));
const memory = wholeBytes("memory", "ephemeral-storage");

const container = fields<v1.Container>({
  resources: fields({ limits: memory, requests: memory }),
  env: distinct(
    (variable) => variable.name,
    ({ name }, at) => warn(at, `hides previous definition of "${name}", which may be dropped when using apply`),
  ),
});

const specWarnings = fields<v1.PodSpec>({
  nodeSelector: (selector, at) => {
    for (const key in selector) {
      const advice = DEPRECATED_NODE_LABELS.get(key);
      if (advice) warn(at.at(key), advice);
    }
  },
  affinity: fields({
    nodeAffinity: fields({
      requiredDuringSchedulingIgnoredDuringExecution: fields({ nodeSelectorTerms: each(nodeTermWarnings) }),
      preferredDuringSchedulingIgnoredDuringExecution: each(fields({ preference: nodeTermWarnings })),
    }),
    podAffinity,
    podAntiAffinity: podAffinity,
  }),
  topologySpreadConstraints: each(fields<v1.TopologySpreadConstraint>({ topologyKey: nodeLabel }, selectsSomething)),
  volumes: each(
    fields({
      ...retiredVolumeWarnings,
      gitRepo: says("deprecated in v1.11, and disabled by default in v1.33+"),
      ephemeral: fields({ volumeClaimTemplate: fields({ spec: claimSpecWarnings }) }),
    }),
  ),
  hostAliases: (aliases, at) => {
    distinct<v1.HostAlias>(
      (alias) => alias.ip,
      ({ ip }, here) => warn(here.child("ip"), `duplicate ip "${ip}"`),
    )(aliases, at);
    aliases.forEach(({ ip }, i) => address(ip, at.at(i).child("ip")));
  },
  imagePullSecrets: (secrets, at) => {
    const seen = new Set<string>();
    secrets.forEach(({ name = "" }, i) => {
      if (seen.has(name)) warn(at.at(i).child("name"), `duplicate name "${name}"`);
      if (name === "") warn(at.at(i).child("name"), 'invalid empty name ""');
      seen.add(name);
    });
  },
  dnsConfig: fields({ nameservers: each(address) }),
  terminationGracePeriodSeconds: (seconds, at) => {
    if (seconds < 0) warn(at, "must be >= 0; negative values are invalid and will be treated as 1");
  },
});

function warnOfPorts(spec: v1.PodSpec, at: FieldPath): void {
  const placeOfPort = new Map<string, FieldPath>();
  const placeOfName = new Map<string, FieldPath>();
  visitContainers(spec, at, ({ ports }, containerAt) =>
    ports?.forEach(({ name, containerPort, protocol, hostIP = "", hostPort = 0 }, i) => {
      const here = containerAt.child("ports").at(i);
      if (hostIP && !hostPort) warn(here, `hostIP set without hostPort: ${hostIP}`);
      const key = `${containerPort}/${protocol}/${hostIP}/${hostPort}`;
      const twin = placeOfPort.get(key);
      if (twin) warn(here, `duplicate port definition with ${twin.toString()}`);
      else placeOfPort.set(key, here);
      const namesake = name && placeOfName.get(name);
      if (namesake)
        warn(here, `duplicate port name "${name}" with ${namesake.toString()}, services and probes that select ports by name will use ${namesake.toString()}`);
      else if (name) placeOfName.set(name, here);
    }),
  );
}

const DEAD_ANNOTATIONS = new Map([
  ["scheduler.alpha.kubernetes.io/critical-pod", 'non-functional in v1.16+; use the "priorityClassName" field instead'],
  ["security.alpha.kubernetes.io/sysctls", 'non-functional in v1.11+; use the "sysctls" field instead'],
  ["security.alpha.kubernetes.io/unsafe-sysctls", 'non-functional in v1.11+; use the "sysctls" field instead'],
]);

function annotationAdvice(key: string, spec: v1.PodSpec): string | undefined {
  const contextOf = (prefix: string): v1.SecurityContext | undefined =>
    spec.containers?.find(({ name }) => prefix + name === key)?.securityContext;
  const seccomp = 'non-functional in v1.27+; use the "seccompProfile" field instead';
  if (key === POD_SECCOMP) return spec.securityContext?.seccompProfile ? undefined : seccomp;
  if (key.startsWith(SECCOMP_PREFIX)) return contextOf(SECCOMP_PREFIX)?.seccompProfile ? undefined : seccomp;
  if (key.startsWith(APP_ARMOR_PREFIX)) return 'deprecated since v1.30; use the "appArmorProfile" field instead';
  return DEAD_ANNOTATIONS.get(key);
}

/** `at` is the pod or the template. */
export function warnOfPod({ metadata, spec }: v1.PodTemplateSpec, at: FieldPath): void {
  if (!spec) return;
  const specAt = at.child("spec");
  specWarnings(spec, specAt);
  visitContainers(spec, specAt, container);
  if (spec.containers?.some(({ ports }) => ports)) warnOfPorts(spec, specAt);
  for (const key in metadata?.annotations) {
    const advice = annotationAdvice(key, spec);
    if (advice) warn(at.child("metadata").child("annotations").at(key), advice);
  }
}
