import type { Kind } from "../../kind.ts";
import { claimKind, claimTemplateKind } from "./claim.ts";
import { deviceClassKind } from "./device-class.ts";
import { sliceKind } from "./slice.ts";
import { taintRuleKind } from "./taint-rule.ts";

export const resourceKinds: readonly Kind[] = [deviceClassKind, claimKind, claimTemplateKind, sliceKind, taintRuleKind];
