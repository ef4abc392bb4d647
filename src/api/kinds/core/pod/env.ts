import type * as v1 from "../../../types/core-v1.ts";
import { configKey, dnsSubdomain } from "../../../validation/names.ts";
import { absentAs, each, fields, membersSet, must, optional, required, type Rule } from "../../../validation/rules.ts";
import { envFieldRef, envResourceRef } from "./field-refs.ts";

const variableName = must<string>(
  (name) => /^[ -<>-~]+$/.test(name),
  "a valid environment variable name must consist only of printable ASCII characters other than '='",
);
const keyRef = fields<v1.SecretKeySelector>({ name: absentAs("", dnsSubdomain), key: required(configKey) });
const SOURCES = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"] as const;
const MORE_THAN_ONE = "may not have more than one field specified at a time";

const oneValueSource: Rule<v1.EnvVar> = ({ value, valueFrom }, at) => {
  if (!valueFrom) return;
  const count = membersSet(valueFrom, SOURCES).length;
  const here = at.child("valueFrom");
  if (count === 0)
    here.invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`");
  else if (value) here.invalid("", "may not be specified when `value` is not empty");
  else if (count > 1) here.invalid("", MORE_THAN_ONE);
};

export const env = each(
  fields<v1.EnvVar>(
    {
      name: required(variableName),
      valueFrom: fields({
        fieldRef: envFieldRef,
        resourceFieldRef: envResourceRef,
        configMapKeyRef: keyRef,
        secretKeyRef: keyRef,
      }),
    },
    oneValueSource,
  ),
);

const objectRef = fields<v1.SecretEnvSource>({
  name: required((name, at) => dnsSubdomain.faults(name, true).forEach((fault) => at.invalid(name, fault))),
});
const envSource = fields<v1.EnvFromSource>({
  prefix: optional(variableName),
  configMapRef: objectRef,
  secretRef: objectRef,
});

export const envFrom: Rule<readonly v1.EnvFromSource[]> = (sources, at) =>
  sources.forEach((source, i) => {
    envSource(source, at.at(i));
    if (source.configMapRef && source.secretRef) at.invalid("", MORE_THAN_ONE);
    if (!source.configMapRef && !source.secretRef) at.invalid("", "must specify one of: `configMapRef` or `secretRef`");
  });
