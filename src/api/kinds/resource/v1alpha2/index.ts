import type { Kind } from "../../../kind.ts";
import { claimKind, claimTemplateKind } from "./claim.ts";
import { claimParametersKind, classKind, classParametersKind } from "./parameters.ts";
import { schedulingContextKind } from "./scheduling-context.ts";
import { sliceKind } from "./slice.ts";

export const resourceKindsV1alpha2: readonly Kind[] = [
  schedulingContextKind,
  claimParametersKind,
  claimKind,
  claimTemplateKind,
  classKind,
  classParametersKind,
  sliceKind,
];
