import { addTo } from "../../../api/collections.ts";
import { allContainers } from "../../../api/containers.ts";
import { invalid } from "../../../api/errors.ts";
import { jsonEqual } from "../../../api/json.ts";
import { namespaces, pods } from "../../../api/resources.ts";
import type { Namespace, Pod, PodTemplateSpec } from "../../../api/types/core-v1.ts";
import { POD_HOLDERS, podTemplateOf } from "../../../api/workload-template.ts";
import { definePlugin, type Attempt, type Extension } from "../../extension.ts";
import { refusal } from "../shared.ts";
import { formatStandard, standardsOf, violationsOf, type Standard, type Standards } from "./standards.ts";

const MAX_PODS_CHECKED = 3000;

function describeViolations(template: PodTemplateSpec, standard: Standard): string | undefined {
  const found = violationsOf(template, standard).map(({ reason, detail }) => `${reason} (${detail})`);
  return found.length > 0 ? `PodSecurity ${formatStandard(standard)}: ${found.join(", ")}` : undefined;
}

function warnOf(template: PodTemplateSpec, standard: Standard, warnings: string[]): void {
  const found = describeViolations(template, standard);
  if (found) warnings.push(`would violate ${found}`);
}

/** A pod that was let in stays welcome until it runs something new. */
function runsSomethingNew({ spec }: Pod, old: Pod): boolean {
  const imagesOf = (of: Pod["spec"]): unknown[] => allContainers(of).map(({ image }) => image);
  return spec !== old.spec && !jsonEqual(imagesOf(spec), imagesOf(old.spec));
}

/** One line for each set of reasons, naming the first pod that it applies to. */
function existingPodWarnings(namespace: string, existing: readonly Pod[], standard: Standard): string[] {
  const namesByReasons = new Map<string, string[]>();
  for (const pod of existing.slice(0, MAX_PODS_CHECKED)) {
    const reasons = violationsOf(pod, standard)
      .map(({ reason }) => reason)
      .join(", ");
    if (reasons) addTo(namesByReasons, reasons, pod.metadata.name ?? "");
  }
  const lines = [...namesByReasons]
    .map(([reasons, names]) => {
      const [first, ...rest] = names.sort();
      const others = rest.length > 0 ? ` (and ${rest.length} other pod${rest.length > 1 ? "s" : ""})` : "";
      return `${first}${others}: ${reasons}`;
    })
    .sort();
  const level = `PodSecurity enforce level ${formatStandard(standard)}`;
  if (lines.length > 0) lines.unshift(`existing pods in namespace "${namespace}" violate the new ${level}`);
  if (existing.length > MAX_PODS_CHECKED)
    lines.unshift(
      `new PodSecurity enforce level only checked against the first ${MAX_PODS_CHECKED} of ${existing.length} existing pods`,
    );
  return lines;
}

/** Holds pods to the Pod Security Standards that their namespace's labels name. */
export const podSecurity: Extension = ({ state }) => {
  /** Only the namespaces that ask for anything. */
  const standardsIn = new Map<string, Standards>();
  state.observe(namespaces, (namespace, old) => {
    const standards = standardsOf(namespace?.metadata.labels);
    const name = (namespace ?? old)?.metadata.name ?? "";
    if (standards.enforce.strictness + standards.warn.strictness > 0) standardsIn.set(name, standards);
    else standardsIn.delete(name);
  });

  function reviewPod(attempt: Attempt<Pod>): void {
    const { request, object: pod, old } = attempt;
    const standards = standardsIn.get(request.namespace);
    if (!standards || !pod || (old ? !runsSomethingNew(pod, old) : request.subresource)) return;
    const found = describeViolations(pod, standards.enforce);
    if (found) throw refusal(attempt, `violates ${found}`);
    if (standards.warn !== standards.enforce) warnOf(pod, standards.warn, request.warnings);
  }

  function reviewTemplate({ request, object }: Attempt): void {
    const standards = standardsIn.get(request.namespace);
    const template = standards && object && !request.subresource && podTemplateOf(request.kind.resource, object);
    if (template) warnOf(template, standards.warn, request.warnings);
  }

  function reviewNamespace({ request, object, old }: Attempt<Namespace>): void {
    if (!object) return;
    const { name = "", labels } = object.metadata;
    const { enforce, labelFaults } = standardsOf(labels);
    const before = standardsOf(old?.metadata.labels);
    if (labelFaults.length > 0 && !jsonEqual(labelFaults, before.labelFaults))
      throw invalid(namespaces, name, labelFaults);
    const isNoStricter = enforce.minor === before.enforce.minor && enforce.strictness <= before.enforce.strictness;
    if (old && !isNoStricter) request.warnings.push(...existingPodWarnings(name, [...state.list(pods, name)], enforce));
  }

  return {
    admission: [
      definePlugin<Pod>({ resources: [pods], validate: reviewPod }),
      { resources: POD_HOLDERS.filter((resource) => resource !== pods), validate: reviewTemplate },
      definePlugin<Namespace>({ resources: [namespaces], validate: reviewNamespace }),
    ],
  };
};
