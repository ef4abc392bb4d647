import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import { runtimeClasses } from "../../resources.ts";
import type { Toleration } from "../../types/core-v1.ts";
import type { RuntimeClass, Scheduling } from "../../types/node-v1.ts";
import { labels } from "../../validation/labels.ts";
import { dnsLabel } from "../../validation/names.ts";
import { absentAs, all, distinct, fields, immutableFields } from "../../validation/rules.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { tolerations } from "../core/pod/scheduling.ts";
import { overhead } from "../core/pod/resources.ts";

const distinctTolerations = distinct<Toleration>(
  ({ key, operator, value, effect }) => JSON.stringify([key, operator, value, effect]),
  (toleration, at) => at.duplicate(toleration),
);

const runtimeClass = fields<RuntimeClass>({
  handler: absentAs("", dnsLabel),
  overhead: ({ podFixed = {} }, at) => overhead(podFixed, at),
  scheduling: fields<Scheduling>({
    nodeSelector: labels,
    tolerations: all((list, at) => tolerations(list, at.child("tolerations")), distinctTolerations),
  }),
});

export const runtimeClassKind = defineKind<RuntimeClass>({
  ...builtIn(runtimeClasses),
  validate: runtimeClass,
  validateUpdate: (given, old, at) => immutableFields(given, old, at, ["handler"]),
  createsOnUpdate: true,
  requiresResourceVersion: true,
  columns: [nameColumn, { name: "Handler", value: ({ handler }) => handler }, ageColumn],
});
