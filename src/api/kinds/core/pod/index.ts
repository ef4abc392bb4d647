import { builtIn } from "../../../facts/index.ts";
import { defineKind } from "../../../kind.ts";
import { isPodFinished } from "../../../pod-phase.ts";
import { pods } from "../../../resources.ts";
import type { Pod } from "../../../types/core-v1.ts";
import { specChanged } from "../../common.ts";
import { hostnameWarnings } from "../shared-rules.ts";
import { warningsFrom } from "../warnings.ts";
import { validatePodAnnotationsUpdate, validateProfilesAgree } from "./annotations.ts";
import { podColumns, podRowConditions } from "./columns.ts";
import { defaultPod } from "./defaults.ts";
import { ephemeralContainersFacet, resizeFacet, validateSpecAndAnnotations } from "./facets.ts";
import { preparePod } from "./prepare.ts";
import { podStatusFacet } from "./status.ts";
import { validatePodSpecUpdate } from "./update.ts";
import { warnOfPod } from "./warnings.ts";

export const podKind = defineKind<Pod>({
  ...builtIn(pods),
  defaults: defaultPod,
  prepareCreate: preparePod,
  validate(pod, at, old) {
    validateSpecAndAnnotations(pod, at, old?.spec);
    if (old) return;
    const { spec } = pod;
    if (spec.ephemeralContainers?.length)
      at.child("spec")
        .child("ephemeralContainers")
        .forbidden("cannot be set on create; use the ephemeralcontainers updates instead");
    if (spec.nodeName && spec.schedulingGates?.length)
      at.child("spec").child("nodeName").forbidden("cannot be set until all schedulingGates have been cleared");
    validateProfilesAgree(pod.metadata.annotations, spec, at.child("spec"));
  },
  validateUpdate({ metadata, spec }, old, at) {
    validatePodAnnotationsUpdate(
      metadata.annotations,
      old.metadata.annotations,
      at.child("metadata").child("annotations"),
    );
    if (spec !== old.spec) validatePodSpecUpdate(spec, old.spec, at.child("spec"));
  },
  warnings: (pod, old) =>
    old ? [] : [...hostnameWarnings(pod, "the Pod's hostname"), ...warningsFrom((at) => warnOfPod(pod, at))],
  changesGeneration: specChanged,
  returnsDeletedObject: true,
  gracePeriodSeconds(pod, requested) {
    // Nothing is running that could need the time.
    if (!pod.spec.nodeName || isPodFinished(pod)) return 0;
    const seconds = requested ?? pod.spec.terminationGracePeriodSeconds ?? 0;
    return seconds < 0 ? 1 : seconds;
  },
  facets: { status: podStatusFacet, ephemeralcontainers: ephemeralContainersFacet, resize: resizeFacet },
  selectableFields: {
    "spec.nodeName": ({ spec }) => spec.nodeName ?? "",
    "spec.host": ({ spec }) => spec.nodeName ?? "",
    "spec.restartPolicy": ({ spec }) => spec.restartPolicy ?? "",
    "spec.schedulerName": ({ spec }) => spec.schedulerName ?? "",
    "spec.serviceAccountName": ({ spec }) => spec.serviceAccountName ?? "",
    "spec.hostNetwork": ({ spec }) => String(spec.hostNetwork ?? false),
    "status.phase": ({ status }) => status?.phase ?? "",
    "status.podIP": ({ status }) => status?.podIP ?? "",
    // Kubernetes accepts this one, and never gives it a value.
    "status.podIPs": () => "",
    "status.nominatedNodeName": ({ status }) => status?.nominatedNodeName ?? "",
  },
  columns: podColumns,
  rowConditions: podRowConditions,
});
