import { builtIn } from "../../facts/index.ts";
import { defineKind, statusFacet } from "../../kind.ts";
import { parseCidr } from "../../network/ip.ts";
import { serviceCIDRs } from "../../resources.ts";
import type { ServiceCIDR, ServiceCIDRSpec } from "../../types/networking-v1.ts";
import { canonicalCidr } from "../../validation/ip.ts";
import { each, fields, immutable, required, type Rule } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";

const cidrs: Rule<readonly string[]> = (texts, at) => {
  if (texts.length > 2) return at.invalid(texts, "may only hold up to 2 values");
  each(canonicalCidr)(texts, at);
  const families = texts.map((text) => parseCidr(text)?.family);
  if (families[0] !== undefined && families[0] === families[1])
    at.invalid(texts, "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64");
};

const serviceCidrSpec = fields<ServiceCIDRSpec>({ cidrs: required(cidrs, "at least one CIDR required") });

export const serviceCidrKind = defineKind<ServiceCIDR>({
  ...builtIn(serviceCIDRs),
  keepsStatusOnCreate: true,
  unowned: [],
  validate({ spec = {} }, at, old) {
    if (!old || (spec.cidrs?.length ?? 0) > (old.spec?.cidrs?.length ?? 0)) serviceCidrSpec(spec, at.child("spec"));
  },
  // The one change allowed is to add a range of the other family.
  validateUpdate({ spec }, old, root) {
    const [now, before, at] = [spec?.cidrs ?? [], old.spec?.cidrs ?? [], root.child("spec").child("cidrs")];
    if (now.length < before.length || now.length > 2) immutable(now, before, at);
    else before.forEach((text, i) => immutable(now[i], text, at.at(i)));
  },
  facets: { status: statusFacet() },
  columns: [nameColumn, { name: "CIDRs", value: ({ spec }) => spec?.cidrs?.join(",") ?? "" }, ageColumn],
});
