/** Settles a Service's `ipFamilyPolicy` and `ipFamilies` against the families that the cluster has. */
import type { FieldPath } from "../../api/field-path.ts";
import { jsonEqual } from "../../api/json.ts";
import { isHeadless } from "../../api/kinds/core/service/shape.ts";
import { parseIp } from "../../api/network/ip.ts";
import type { Draft } from "../../api/object.ts";
import type { ServiceSpec } from "../../api/types/core-v1.ts";

const BOTH_FAMILIES = ["IPv4", "IPv6"];
const PAIRS = ["clusterIPs", "ipFamilies"] as const;

/** Its endpoints are written by hand, so it may name families that the cluster lacks. */
const isBare = (spec: ServiceSpec): boolean => isHeadless(spec) && spec.selector === undefined;

export function defaultFamilyPolicy(spec: Draft<ServiceSpec>, old: ServiceSpec | undefined): void {
  spec.ipFamilyPolicy ??= old?.ipFamilyPolicy ?? (isBare(spec) ? "RequireDualStack" : "SingleStack");
}

function applyPolicy(spec: Draft<ServiceSpec>, old: ServiceSpec | undefined, at: FieldPath): void {
  const refuse = (detail: string): void => at.child("ipFamilyPolicy").invalid(spec.ipFamilyPolicy, detail);
  for (const name of PAIRS) {
    const count = spec[name]?.length ?? 0;
    if (spec.ipFamilyPolicy !== "SingleStack") {
      if (count > 0 && count < (old?.[name]?.length ?? 0))
        refuse(`must be 'SingleStack' to release the second of ${name}`);
    } else if (count === 2 && jsonEqual(spec[name], old?.[name])) spec[name] = spec[name]?.slice(0, 1);
    else if (count === 2) refuse(`must be 'RequireDualStack' or 'PreferDualStack' when multiple ${name} are specified`);
  }
}

/** `served` is the cluster's families, the primary first. The spec's addresses and families must be well formed. */
export function settleFamilies(
  spec: Draft<ServiceSpec>,
  old: ServiceSpec | undefined,
  served: readonly string[],
  at: FieldPath,
): void {
  applyPolicy(spec, old, at);
  const families = [...(spec.ipFamilies ?? [])];
  spec.clusterIPs?.forEach((text, i) => {
    const ip = parseIp(text);
    if (!ip || i < families.length) return;
    const family = `IPv${ip.family}`;
    if (!served.includes(family))
      at.child("clusterIPs").at(i).invalid(spec.clusterIPs, `${family} is not configured on this cluster`);
    families.push(family);
  });
  if (at.faults.length > 0) return;

  const possible = isBare(spec) ? [...served, ...BOTH_FAMILIES] : served;
  if (spec.ipFamilyPolicy === "RequireDualStack" && possible.length < 2)
    at.child("ipFamilyPolicy").invalid(spec.ipFamilyPolicy, "this cluster is not configured for dual-stack services");
  families.forEach((family, i) => {
    if (!possible.includes(family)) at.child("ipFamilies").at(i).invalid(family, "not configured on this cluster");
  });
  spec.ipFamilies = [...new Set([...families, ...possible])].slice(0, spec.ipFamilyPolicy === "SingleStack" ? 1 : 2);
}
