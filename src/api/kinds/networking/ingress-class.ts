import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { ingressClasses } from "../../resources.ts";
import type { IngressClass, IngressClassParametersReference, IngressClassSpec } from "../../types/networking-v1.ts";
import { dnsLabel, domainPrefixedPath } from "../../validation/names.ts";
import { absentAs, all, fields, immutableFields, maxBytes, type Rule } from "../../validation/rules.ts";
import { specChanged, validateSpec } from "../common.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { typedReference } from "./ingress.ts";

const scoped: Rule<IngressClassParametersReference> = ({ scope, namespace }, at) => {
  const here = at.child("namespace");
  if (scope === "Namespace") {
    if (namespace === undefined) here.required("`parameters.scope` is set to 'Namespace'");
    else dnsLabel(namespace, here);
  } else if (scope !== "Cluster") at.child("scope").notSupported(scope, ["Cluster", "Namespace"]);
  else if (namespace !== undefined) here.forbidden("`parameters.scope` is set to 'Cluster'");
};

function describeParameters({ spec }: IngressClass): string {
  if (!spec?.parameters) return "<none>";
  const { kind, apiGroup, name } = spec.parameters;
  return `${kind}${apiGroup === undefined ? "" : `.${apiGroup}`}/${name}`;
}

export const ingressClassKind = defineKind<IngressClass>({
  ...builtIn(ingressClasses),
  defaults({ spec }) {
    if (spec?.parameters) spec.parameters.scope ??= "Cluster";
  },
  validate: validateSpec(
    fields<IngressClassSpec>({
      controller: absentAs("", all(maxBytes(250), domainPrefixedPath)),
      parameters: all(typedReference, scoped),
    }),
  ),
  validateUpdate: ({ spec }, old, at) => immutableFields(spec, old.spec, at.child("spec"), ["controller"]),
  changesGeneration: specChanged,
  columns: [
    nameColumn,
    { name: "Controller", value: ({ spec }) => spec?.controller ?? "" },
    { name: "Parameters", value: describeParameters },
    ageColumn,
  ],
});
