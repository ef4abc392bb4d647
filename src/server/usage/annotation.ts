import { HOST_RUNTIME_CLASS, USAGE_ANNOTATION } from "../../api/berth/names.ts";
import { parseUsage } from "../../api/berth/usage.ts";
import { POD_BEARERS, podTemplateOf } from "../../api/workload-template.ts";
import type { AdmissionPlugin } from "../extension.ts";

/** Tells whoever writes a usage annotation that it will have no effect. */
export const usageAnnotationWarnings: AdmissionPlugin = {
  resources: POD_BEARERS,
  validate({ request, object }) {
    if (object === undefined || request.subresource) return;
    const { metadata, spec } = podTemplateOf(request.kind.resource, object) ?? {};
    const text = metadata?.annotations?.[USAGE_ANNOTATION];
    if (text === undefined || spec === undefined) return;
    const usage = parseUsage(text, spec);
    if ("fault" in usage) request.warnings.push(usage.fault);
    else if (spec.runtimeClassName === HOST_RUNTIME_CLASS)
      request.warnings.push(`annotation ${USAGE_ANNOTATION} has no effect on a host pod, which is measured`);
  },
};
