import type { Kind } from "../../kind.ts";
import { configMapKind, secretKind } from "./config-data.ts";
import { eventKind, eventV1Kind } from "./event.ts";
import { namespaceKind } from "./namespace.ts";
import { nodeKind } from "./node.ts";
import { podTemplateKind } from "./pod-template.ts";
import { podKind } from "./pod/index.ts";
import { serviceAccountKind } from "./service-account.ts";

export { containerColumns, defaultPodTemplate, podTemplateWarnings, validatePodTemplate } from "./pod-template.ts";

/** All of `v1`, and the view of its events in `events.k8s.io/v1`. */
export const coreKinds: readonly Kind[] = [
  configMapKind,
  eventKind,
  namespaceKind,
  nodeKind,
  podKind,
  podTemplateKind,
  secretKind,
  serviceAccountKind,
  eventV1Kind,
];
