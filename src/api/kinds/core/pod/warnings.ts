import { allContainers, visitContainers } from "../../../containers.ts";
import { FieldPath } from "../../../field-path.ts";
import { jsonEqual } from "../../../json.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { ipWarnings } from "../../../validation/ip.ts";
import { distinct, each, fields, type Rule } from "../../../validation/rules.ts";
import {
  adviceOnNodeLabel,
  claimSpecWarnings,
  nodeLabel,
  nodeTermWarnings,
  retiredVolumeWarnings,
  says,
  warn,
  wholeBytes,
} from "../warnings.ts";
import { APP_ARMOR_ADVICE, APP_ARMOR_PREFIX, POD_SECCOMP, profileOf, SECCOMP_PREFIX } from "./annotations.ts";
import { TOKEN_VOLUME } from "./token-volume.ts";

const selectsSomething: Rule<Pick<v1.PodAffinityTerm, "labelSelector">> = ({ labelSelector }, at) => {
  if (!labelSelector) warn(at.child("labelSelector"), "a null labelSelector results in matching no pod");
};

const podAffinity = fields<v1.PodAffinity>({
  requiredDuringSchedulingIgnoredDuringExecution: each(selectsSomething),
  preferredDuringSchedulingIgnoredDuringExecution: each(fields({ podAffinityTerm: selectsSomething })),
});

const address: Rule<string> = (ip, at) => ipWarnings("", ip).forEach((text) => warn(at, text.slice(": ".length)));
const memory = wholeBytes("memory", "ephemeral-storage");

const container = fields<v1.Container>({
  resources: fields({ limits: memory, requests: memory }),
  env: distinct(
    (variable) => variable.name,
    ({ name, value = "" }, at) => {
      const extendsPrevious = value.includes(`$(${name})`) && value !== `$(${name})`;
      if (!extendsPrevious) warn(at, `hides previous definition of "${name}", which may be dropped when using apply`);
    },
  ),
});

const specWarnings = fields<v1.PodSpec>({
  nodeSelector: (selector, at) => {
    for (const key in selector) {
      const advice = adviceOnNodeLabel(key);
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
      flocker: says("deprecated in v1.22, non-functional in v1.25+"),
      quobyte: says("deprecated in v1.22, non-functional in v1.25+"),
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
  overhead: memory,
  dnsConfig: fields({ nameservers: each(address) }),
  terminationGracePeriodSeconds: (seconds, at) => {
    if (seconds < 0) warn(at, "must be >= 0; negative values are invalid and will be treated as 1");
  },
});

function warnOfPorts(spec: v1.PodSpec, at: FieldPath): void {
  const firstOfPort = new Map<string, { port: v1.ContainerPort; place: FieldPath }>();
  const placeOfName = new Map<string, FieldPath>();
  visitContainers(spec, at, ({ ports }, containerAt) =>
    ports?.forEach((port, i) => {
      const { name, hostIP, hostPort } = port;
      const place = containerAt.child("ports").at(i);
      if (hostIP && !hostPort) warn(place, `hostIP set without hostPort: ${hostIP}`);

      const key = `${port.containerPort}/${port.protocol}`;
      const first = firstOfPort.get(key);
      if (!first) firstOfPort.set(key, { port, place });
      else if (first.port.hostIP === hostIP && first.port.hostPort === hostPort)
        warn(place, `duplicate port definition with ${String(first.place)}`);
      else if (!hostPort || !first.port.hostPort)
        warn(place, `overlapping port definition with ${String(first.place)}`);
      else if (first.port.hostPort === hostPort && !hostIP !== !first.port.hostIP)
        warn(place, `dangerously ambiguous port definition with ${String(first.place)}`);

      const namesake = name && placeOfName.get(name);
      if (namesake) warn(place, `duplicate port name "${name}": services and probes will use ${String(namesake)}`);
      else if (name) placeOfName.set(name, place);
    }),
  );
}

/** Files of one volume that would overwrite each other, or stand where another needs a directory. */
function warnOfFiles({ name, secret, configMap, downwardAPI, projected }: v1.Volume, at: FieldPath): void {
  const sources = projected?.sources ?? [{ secret, configMap, downwardAPI }];
  const say = (text: string): void => warn(at.sibling(`volume "${name}"`), text);
  if (sources.some((source) => Object.keys(source).length === 0)) say("a projected source names nothing to project");
  const paths = sources
    .flatMap((source: v1.VolumeProjection) => [
      ...[source.secret, source.configMap, source.downwardAPI].flatMap<{ path: string }>((files) => files?.items ?? []),
      ...(source.serviceAccountToken ? [source.serviceAccountToken] : []),
    ])
    .map(({ path }) => `${path.replace(/\/$/, "")}/`)
    .sort();
  paths.forEach((path, i) => {
    const next = paths[i + 1];
    if (next?.startsWith(path)) say(`overlapping paths: "${path.slice(0, -1)}" with "${next.slice(0, -1)}"`);
  });
}

const SECCOMP_ADVICE = 'non-functional in v1.27+; use the "seccompProfile" field instead';
const DEAD_ANNOTATIONS = new Map([
  ["scheduler.alpha.kubernetes.io/critical-pod", 'non-functional in v1.16+; use the "priorityClassName" field instead'],
  ["security.alpha.kubernetes.io/sysctls", 'non-functional in v1.11+; use the "sysctls" field instead'],
  ["security.alpha.kubernetes.io/unsafe-sysctls", 'non-functional in v1.11+; use the "sysctls" field instead'],
]);

function warnOfAnnotations(annotations: Readonly<Record<string, string>>, spec: v1.PodSpec, at: FieldPath): void {
  const advise = (key: string, advice: string): void => {
    if (annotations[key] !== undefined) warn(at.at(key), advice);
  };
  for (const [key, advice] of DEAD_ANNOTATIONS) advise(key, advice);
  const { seccompProfile, appArmorProfile } = spec.securityContext ?? {};
  if (!seccompProfile) advise(POD_SECCOMP, SECCOMP_ADVICE);
  for (const { name, securityContext: own } of allContainers(spec)) {
    if (!own?.seccompProfile) advise(SECCOMP_PREFIX + name, SECCOMP_ADVICE);
    const annotated = profileOf(annotations[APP_ARMOR_PREFIX + name] ?? "");
    if (!own?.appArmorProfile && !jsonEqual(annotated, appArmorProfile))
      advise(APP_ARMOR_PREFIX + name, APP_ARMOR_ADVICE);
  }
}

/** `at` is the pod or the template. */
export function warnOfPod({ metadata, spec }: v1.PodTemplateSpec, at: FieldPath): void {
  const specAt = at.child("spec");
  specWarnings(spec, specAt);
  visitContainers(spec, specAt, container);
  for (const volume of spec.volumes ?? []) if (volume !== TOKEN_VOLUME) warnOfFiles(volume, specAt);
  if (spec.initContainers || spec.containers.some(({ ports }) => ports)) warnOfPorts(spec, specAt);
  if (metadata?.annotations) warnOfAnnotations(metadata.annotations, spec, at.child("metadata").child("annotations"));
}
