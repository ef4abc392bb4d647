import { builtIn } from "../../facts/index.ts";
import { jsonEqual } from "../../json.ts";
import { defineKind, type Kind } from "../../kind.ts";
import type { Resource } from "../../resource.ts";
import { mutatingWebhookConfigurations, validatingWebhookConfigurations } from "../../resources.ts";
import type {
  MutatingWebhook,
  MutatingWebhookConfiguration as Configuration,
} from "../../types/admissionregistration-v1.ts";
import { fullyQualifiedDomain } from "../../validation/domain.ts";
import { dns1035Label } from "../../validation/names.ts";
import { all, between, distinct, each, fields, must, oneOf, required, uniqueBy } from "../../validation/rules.ts";
import { webhookClientConfig } from "../../validation/webhook.ts";
import { ageColumn, nameColumn } from "../core/columns.ts";
import { defaultMatcher, failurePolicy, matchConditions, matcherFields, operationRule } from "./matching.ts";

const reviewVersions = all<readonly string[]>(
  each(dns1035Label),
  distinct(
    (version) => version,
    (version, at) => at.invalid(version, "duplicate version"),
  ),
  must(
    (versions) => versions.includes("v1") || versions.includes("v1beta1"),
    "must include at least one of v1, v1beta1",
  ),
);

const webhook = fields<MutatingWebhook>(
  {
    ...matcherFields,
    name: fullyQualifiedDomain(3),
    clientConfig: webhookClientConfig,
    rules: each(operationRule),
    failurePolicy,
    sideEffects: oneOf("None", "NoneOnDryRun"),
    timeoutSeconds: between(1, 30, "the timeout value must be between 1 and 30 seconds"),
    reinvocationPolicy: oneOf("IfNeeded", "Never"),
    admissionReviewVersions: required(reviewVersions, "must specify one of v1, v1beta1"),
    matchConditions,
  },
  ({ sideEffects }, at) => {
    if (sideEffects === undefined) at.child("sideEffects").required("must specify one of None, NoneOnDryRun");
  },
);

function configurationKind(resource: Resource<Configuration>): Kind<Configuration> {
  return defineKind<Configuration>({
    ...builtIn(resource),
    defaults({ webhooks = [] }) {
      for (const hook of webhooks) {
        hook.failurePolicy ??= "Fail";
        hook.timeoutSeconds ??= 10;
        defaultMatcher(hook, hook.rules);
        if (hook.clientConfig.service) hook.clientConfig.service.port ??= 443;
        if (resource === mutatingWebhookConfigurations) hook.reinvocationPolicy ??= "Never";
      }
    },
    validate: fields<Configuration>({ webhooks: all<readonly MutatingWebhook[]>(each(webhook), uniqueBy("name")) }),
    changesGeneration: ({ webhooks }, old) => !jsonEqual(webhooks, old.webhooks),
    requiresResourceVersion: true,
    columns: [
      nameColumn,
      { name: "Webhooks", type: "integer", value: ({ webhooks = [] }) => webhooks.length },
      ageColumn,
    ],
  });
}

export const mutatingWebhookConfigurationKind = configurationKind(mutatingWebhookConfigurations);
export const validatingWebhookConfigurationKind = configurationKind(validatingWebhookConfigurations);
