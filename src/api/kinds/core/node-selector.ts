import type * as v1 from "../../types/core-v1.ts";
import { setOperator } from "../../validation/labels.ts";
import { dnsSubdomain, labelValue, qualifiedName } from "../../validation/names.ts";
import { absentAs, each, fields, required, type Rule } from "../../validation/rules.ts";

const operator: Rule<v1.NodeSelectorRequirement> = (requirement, at) => {
  if (requirement.operator !== "Gt" && requirement.operator !== "Lt") setOperator(requirement, at);
  else if (requirement.values?.length !== 1)
    at.child("values").required("must be specified single value when `operator` is 'Lt' or 'Gt'");
};

const nodeNames = each(dnsSubdomain);

const fieldRequirement: Rule<v1.NodeSelectorRequirement> = ({ key, operator: name, values = [] }, at) => {
  if (name !== "In" && name !== "NotIn") at.child("operator").invalid(name, "not a valid selector operator");
  else if (values.length !== 1)
    at.child("values").required("must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
  if (key === "metadata.name") nodeNames(values, at.child("values"));
  else at.child("key").invalid(key, "not a valid field selector key");
};

function term(values: Rule<readonly string[]> | undefined): Rule<v1.NodeSelectorTerm> {
  return fields({
    matchExpressions: each(fields({ key: absentAs("", qualifiedName), values }, operator)),
    matchFields: each(fieldRequirement),
  });
}

export const nodeSelectorTerm = term(each(labelValue));

/** A preference may name values that no label can have. */
export const preferredNodeSelectorTerm = term(undefined);

function selector(eachTerm: Rule<v1.NodeSelectorTerm>): Rule<v1.NodeSelector> {
  return fields({ nodeSelectorTerms: required(each(eachTerm), "must have at least one node selector term") });
}

export const nodeSelector = selector(nodeSelectorTerm);

/** Kubernetes 1.30 does not check the values. */
export const lenientNodeSelector = selector(preferredNodeSelectorTerm);
