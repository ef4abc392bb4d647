/** Which standards a namespace's labels ask for, and what a pod does against them. */
import { FieldPath, type FieldFault } from "../../../api/field-path.ts";
import type { Labels } from "../../../api/selector.ts";
import type { PodTemplateSpec } from "../../../api/types/core-v1.ts";
import { baselineChecks } from "./baseline.ts";
import type { Violation } from "./check.ts";
import { restrictedChecks } from "./restricted.ts";

const LABEL_PREFIX = "pod-security.kubernetes.io/";
/** Mildest first. */
const LEVELS = ["privileged", "baseline", "restricted"];

export interface Standard {
  /** Its place among the levels; zero allows everything. */
  readonly strictness: number;
  /** Infinite for `latest`. */
  readonly minor: number;
}

export interface Standards {
  readonly enforce: Standard;
  readonly warn: Standard;
  readonly labelFaults: readonly FieldFault[];
}

export function formatStandard({ strictness, minor }: Standard): string {
  return `"${LEVELS[strictness]}:${minor === Infinity ? "latest" : `v1.${minor}`}"`;
}

export function standardsOf(labels: Labels = {}): Standards {
  const at = FieldPath.root().child("metadata").child("labels");
  function read(mode: string, ifUnreadable: number): Standard {
    const [levelKey, versionKey] = [LABEL_PREFIX + mode, `${LABEL_PREFIX}${mode}-version`];
    const { [levelKey]: level = "privileged", [versionKey]: version = "latest" } = labels;
    const strictness = LEVELS.indexOf(level);
    const minor = /^v1\.(0|[1-9]\d*)$/.exec(version)?.[1];
    if (strictness < 0) at.at(levelKey).invalid(level, `must be one of ${LEVELS.join(", ")}`);
    if (minor === undefined && version !== "latest") at.at(versionKey).invalid(version, 'must be "latest" or "v1.x"');
    return { strictness: strictness < 0 ? ifUnreadable : strictness, minor: Number(minor ?? Infinity) };
  }
  const enforce = read("enforce", LEVELS.length - 1);
  read("audit", 0);
  let warn = read("warn", 0);
  // What is enforced on pods is warned of on their templates, unless the namespace says otherwise.
  if (labels[`${LABEL_PREFIX}warn`] === undefined)
    warn = labels[`${LABEL_PREFIX}warn-version`] === undefined ? enforce : { ...enforce, minor: warn.minor };
  return { enforce, warn, labelFaults: at.faults };
}

export function violationsOf({ metadata, spec }: PodTemplateSpec, { strictness, minor }: Standard): Violation[] {
  if (strictness === 0 || !spec) return [];
  const checks = strictness === 1 ? Object.values(baselineChecks) : restrictedChecks(minor);
  const subject = { annotations: metadata?.annotations ?? {}, spec, minor };
  return checks.flatMap((check) => check(subject) ?? []);
}
