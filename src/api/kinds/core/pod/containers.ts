import { type ContainerList, declaredContainers, isSidecar, visitContainers } from "../../../containers.ts";
import type { FieldPath } from "../../../field-path.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { dnsLabel, portName } from "../../../validation/names.ts";
import {
  all,
  distinct,
  each,
  fields,
  forbidden,
  nonZero,
  oneOf,
  optional,
  portNumber,
  required,
  type Rule,
  when,
} from "../../../validation/rules.ts";
import { protocol } from "../shared-rules.ts";
import { env, envFrom } from "./env.ts";
import { validateDevices, validateMounts } from "./mounts.ts";
import { readinessProbe, restartingProbe, validateLifecycle } from "./probes.ts";
import { claimEntryNamesOf, containerResources, validateClaimUses } from "./resources.ts";
import { containerSecurity } from "./security.ts";
import type { VolumesByName } from "./volumes.ts";

const ports = all<readonly v1.ContainerPort[]>(
  each(
    fields({
      name: optional(portName),
      containerPort: nonZero(portNumber),
      hostPort: when((port) => port !== 0, portNumber),
      protocol,
    }),
  ),
  distinct(
    ({ name = "" }) => (portName.test(name) ? name : undefined),
    ({ name }, at) => at.child("name").duplicate(name),
  ),
);

const resizableResource = required(oneOf("cpu", "memory"));
const resizeRestartPolicy = required(oneOf("NotRequired", "RestartContainer"));

function validateResizePolicy(policies: readonly v1.ContainerResizePolicy[], spec: v1.PodSpec, at: FieldPath): void {
  const seen = new Set<string>();
  policies.forEach(({ resourceName, restartPolicy }, i) => {
    if (seen.has(resourceName)) at.at(i).duplicate(resourceName);
    seen.add(resourceName);
    resizableResource(resourceName, at);
    resizeRestartPolicy(restartPolicy, at);
    if (spec.restartPolicy === "Never" && restartPolicy !== "NotRequired")
      at.invalid(restartPolicy, "must be 'NotRequired' when `restartPolicy` is 'Never'");
  });
}

const anyContainer = fields<v1.Container>({
  name: required(dnsLabel),
  image: required(),
  terminationMessagePolicy: required(oneOf("File", "FallbackToLogsOnError")),
  ports,
  env,
  envFrom,
  imagePullPolicy: required(oneOf("Always", "IfNotPresent", "Never")),
  resources: containerResources,
  securityContext: containerSecurity,
});

/** A regular container or a sidecar. */
const lastingContainer = fields<v1.Container>({
  livenessProbe: restartingProbe,
  readinessProbe,
  startupProbe: restartingProbe,
});

const sidecarsOnly = forbidden("may not be set for init containers without restartPolicy=Always");
const initContainer = fields<v1.Container>({
  lifecycle: sidecarsOnly,
  livenessProbe: sidecarsOnly,
  readinessProbe: sidecarsOnly,
  startupProbe: sidecarsOnly,
});

const NOT_EPHEMERAL = "cannot be set for an Ephemeral Container";
const notEphemeral: Rule<unknown> = (_, at) => at.forbidden(NOT_EPHEMERAL);
const ephemeralContainer = fields<v1.Container>({
  ports: notEphemeral,
  resources: when<v1.ResourceRequirements>(
    ({ requests, limits, claims }) => requests ?? limits ?? claims,
    notEphemeral,
  ),
  resizePolicy: notEphemeral,

  lifecycle: notEphemeral,
  livenessProbe: notEphemeral,
  readinessProbe: notEphemeral,
  startupProbe: notEphemeral,
  volumeMounts: each(fields({ subPath: forbidden(NOT_EPHEMERAL), subPathExpr: forbidden(NOT_EPHEMERAL) })),
});

function roleRule(container: v1.Container, list: ContainerList): Rule<v1.Container> {
  if (list === "ephemeralContainers") return ephemeralContainer;
  return list === "containers" || isSidecar(container) ? lastingContainer : initContainer;
}

/** `taken` holds the host ports of the containers that run at the same time. */
function validateHostPorts(container: v1.Container, taken: Set<string>, at: FieldPath): void {
  container.ports?.forEach((port, i) => {
    if (!port.hostPort) return;
    const key = `${port.protocol}/${port.hostIP ?? ""}/${port.hostPort}`;
    if (taken.has(key)) at.child("ports").at(i).child("hostPort").duplicate(key);
    taken.add(key);
  });
}

export function validateContainers(spec: v1.PodSpec, volumes: VolumesByName, specAt: FieldPath): void {
  if (!spec.containers.length) specAt.child("containers").required();
  const names = new Set<string>();
  const regularNames = new Set(spec.initContainers && spec.containers.map(({ name }) => name));
  const hostPorts = new Set<string>();
  let claims: ReadonlySet<string> | undefined;

  visitContainers(spec, specAt, (container, at, list) => {
    const { name, resources, lifecycle, resizePolicy, ports: containerPorts } = container;
    const role = roleRule(container, list);
    anyContainer(container, at);
    role(container, at);
    // Of two with one name, the init container is blamed rather than the regular one.
    if (names.has(name) || (list === "initContainers" && regularNames.has(name))) at.child("name").duplicate(name);
    if (list !== "initContainers" || !regularNames.has(name)) names.add(name);

    if (container.volumeMounts) validateMounts(container, volumes, at.child("volumeMounts"));
    if (container.volumeDevices) {
      validateDevices(container, volumes, at.child("volumeDevices"));
      if (spec.hostUsers === false) at.child("volumeDevices").forbidden("when `hostUsers` is false");
    }
    if (resources?.claims)
      validateClaimUses(resources.claims, (claims ??= claimEntryNamesOf(spec)), at.child("resources").child("claims"));
    if (resizePolicy) validateResizePolicy(resizePolicy, spec, at.child("resizePolicy"));
    if (lifecycle && role === lastingContainer)
      validateLifecycle(lifecycle, spec.terminationGracePeriodSeconds ?? 0, at.child("lifecycle"));
    if (containerPorts && list === "containers") validateHostPorts(container, hostPorts, at);
    // Kubernetes checks each init container alone, as the only item of its list.
    if (containerPorts && list === "initContainers") validateHostPorts(container, new Set(), specAt.child(list).at(0));
    if (container.securityContext?.procMount === "Unmasked" && spec.hostUsers !== false)
      at.child("securityContext").child("procMount").invalid("Unmasked", "`hostUsers` must be false to use `Unmasked`");
  });

  if (!spec.ephemeralContainers) return;
  const targets = new Set(declaredContainers(spec).map(({ name }) => name));
  spec.ephemeralContainers.forEach(({ targetContainerName: target }, i) => {
    if (target && !targets.has(target))
      specAt.child("ephemeralContainers").at(i).child("targetContainerName").notFound(target);
  });
}
