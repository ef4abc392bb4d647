import { builtIn } from "../../facts/index.ts";
import { getOwn } from "../../json.ts";
import { defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { approximateValue, compareQuantities } from "../../quantity.ts";
import { limitRanges } from "../../resources.ts";
import type { LimitRange, LimitRangeItem } from "../../types/core-v1.ts";
import { qualifiedName } from "../../validation/names.ts";
import { all, each, fields, type Rule, uniqueBy } from "../../validation/rules.ts";
import { allowsOvercommit, containerResourceName, defaultResourceList, resourceName } from "./resource-list.ts";

const LISTS = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"] as const;
type List = (typeof LISTS)[number];

function defaultItem(item: Draft<LimitRangeItem>): void {
  const fill = (list: List, from: List): void => {
    if (Object.keys(item[from] ?? {}).some((name) => getOwn(item[list], name) === undefined))
      item[list] = { ...item[from], ...item[list] };
  };
  for (const list of LISTS) defaultResourceList(item[list]);
  if (item.type !== "Container") return;
  fill("default", "max");
  fill("defaultRequest", "default");
  fill("defaultRequest", "min");
}

const WORDS = { min: "min", max: "max", default: "default", defaultRequest: "default request" };

/** `low` may not exceed `high`; if it does, `blame` is the one reported. */
const ORDER = [
  { low: "min", high: "max", blame: "min" },
  { low: "min", high: "defaultRequest", blame: "defaultRequest" },
  { low: "defaultRequest", high: "max", blame: "defaultRequest" },
  { low: "defaultRequest", high: "default", blame: "defaultRequest" },
  { low: "min", high: "default", blame: "default" },
  { low: "default", high: "max", blame: "default" },
] as const;

const limitType: Rule<string> = (type, at) => {
  if (!qualifiedName.test(type)) qualifiedName(type, at);
  else if (!type.includes("/") && !["Pod", "Container", "PersistentVolumeClaim"].includes(type))
    at.invalid(type, "must be a standard limit type or fully qualified");
};

const limitItem = fields<LimitRangeItem>({ type: limitType }, (item, at) => {
  const isPod = item.type === "Pod";
  const nameRule = isPod || item.type === "Container" ? containerResourceName : resourceName;
  const lists = LISTS.filter((list) => !isPod || !list.startsWith("default"));
  for (const list of LISTS) {
    if (lists.includes(list)) for (const name in item[list]) nameRule(name, at.child(list).at(name));
    else if (item[list]) at.child(list).forbidden("may not be specified when `type` is 'Pod'");
  }
  if (item.type === "PersistentVolumeClaim" && (item.min?.["storage"] ?? item.max?.["storage"]) === undefined)
    at.child("limits").required("either minimum or maximum storage value is required, but neither was provided");

  for (const name of new Set(lists.flatMap((list) => Object.keys(item[list] ?? {})))) {
    const amount = (list: List): string | undefined => (lists.includes(list) ? getOwn(item[list], name) : undefined);
    const refuse = (list: List, detail: string): void => at.child(list).at(name).invalid(amount(list), detail);
    for (const { low, high, blame } of ORDER) {
      const [small, large] = [amount(low), amount(high)];
      if (small && large && compareQuantities(small, large) > 0)
        refuse(blame, `${WORDS[low]} value ${small} is greater than ${WORDS[high]} value ${large}`);
    }
    const [max, min, limit, request, ratio] = LISTS.map(amount);
    if (ratio && compareQuantities(ratio, "1") < 0) refuse("maxLimitRequestRatio", `ratio ${ratio} is less than 1`);
    const widest = min && max ? approximateValue(max) / approximateValue(min) : Infinity;
    if (ratio && approximateValue(ratio) > widest)
      refuse("maxLimitRequestRatio", `ratio ${ratio} is greater than max/min = ${widest.toFixed(6)}`);
    if (limit && request && !allowsOvercommit(name) && compareQuantities(limit, request) !== 0)
      refuse("defaultRequest", `default value ${limit} must equal to defaultRequest value ${request} in ${name}`);
  }
});

const limits = all<readonly LimitRangeItem[]>(each(limitItem), uniqueBy("type"));

export const limitRangeKind = defineKind<LimitRange>({
  ...builtIn(limitRanges),
  defaults: ({ spec }) => spec?.limits.forEach(defaultItem),
  validate: ({ spec }, at) => limits(spec?.limits ?? [], at.child("spec").child("limits")),
  prepareCreate({ metadata }) {
    metadata.name ||= metadata.uid;
  },
  createsOnUpdate: true,
});
