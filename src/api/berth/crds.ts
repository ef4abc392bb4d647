import type { CustomResourceDefinition } from "../types/apiextensions-v1.ts";
import { appWrapperCrd } from "./app-wrapper-crd.ts";
import { queueCrd } from "./queue-crd.ts";
import { queueReportCrd } from "./queue-report.ts";
import { quotaSubtreeCrd } from "./quota-subtree-crd.ts";

export const berthCrds: readonly CustomResourceDefinition[] = [
  appWrapperCrd,
  queueCrd,
  quotaSubtreeCrd,
  queueReportCrd,
];
