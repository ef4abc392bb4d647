/** Autoscalers, and the two kinds that have no successor of their own name. */
import { DecodeError, decodeObject } from "../../codec/decode.ts";
import { parseJson } from "../../codec/json.ts";
import { builtIn, schemaNamed } from "../../facts/index.ts";
import { EXTENSIONS } from "../../facts/special-types.ts";
import { isJsonObject } from "../../json.ts";
import type { Draft } from "../../object.ts";
import { podSecurityPolicies, thirdPartyResources } from "../../resources.ts";
import type * as old from "../../types/extensions-v1beta1.ts";
import { autoscalerConversion, currentTarget, REMOVED_WORKLOAD_VERSIONS } from "../autoscaler.ts";
import { ENFORCE_LABEL, levelOf, lostRules, namespaceFor, newlyRefused } from "../security-policy/level.ts";
import { definitionOf } from "../third-party-resource.ts";
import { checkedCopy, type Upgrade } from "./step.ts";

const autoscaler: Upgrade = (manifest, note) => {
  const object = checkedCopy<Draft<old.HorizontalPodAutoscaler>>(builtIn(autoscalerConversion.old).schema, manifest);
  if (object.spec?.scaleRef) {
    autoscalerConversion.defaults?.(object);
    note("", "no longer waits 3 minutes between one change and scaling up; spec.behavior can slow it again");
  }
  return [{ ...(object.spec ? autoscalerConversion.toToday(object) : object), apiVersion: "autoscaling/v2" }];
};

/** An autoscaler of a current version must follow its target to a version that is served. */
const retargeted: Upgrade = (manifest) => {
  const { spec } = manifest;
  const target = isJsonObject(spec) ? spec.scaleTargetRef : undefined;
  if (!isJsonObject(spec) || !isJsonObject(target)) return [manifest];
  const { apiVersion, kind, name } = target;
  if (typeof apiVersion !== "string" || typeof kind !== "string" || typeof name !== "string") return [manifest];
  if (!REMOVED_WORKLOAD_VERSIONS.test(apiVersion)) return [manifest];
  const changed = {
    ...manifest,
    spec: { ...spec, scaleTargetRef: currentTarget({ ...target, apiVersion, kind, name }) },
  };
  return [changed];
};

const securityPolicy: Upgrade = (manifest, note) => {
  const policy = decodeObject(builtIn(podSecurityPolicies).schema, manifest) as old.PodSecurityPolicy;
  const namespace = namespaceFor(policy, manifest.spec);
  const [level, lost, refused] = [levelOf(policy), lostRules(policy), newlyRefused(policy)];
  note(
    "",
    `has no successor, and becomes the Namespace ${namespace.metadata.name} at the nearest Pod Security level, ${level}; it guards no other namespace until you run: kubectl label namespace NAME ${ENFORCE_LABEL}=${level}`,
  );
  note(
    "spec",
    `a level grants nothing by user and fills in no defaults${lost.length > 0 ? `; these rules are lost in whole or in part: ${lost.join(", ")}` : ""}`,
  );
  if (refused.length > 0) note("spec", `${level} also refuses what the policy allowed: ${refused.join("; ")}`);
  return [namespace];
};

const thirdPartyResource: Upgrade = (manifest, note) => {
  const resource = checkedCopy<old.ThirdPartyResource>(builtIn(thirdPartyResources).schema, manifest);
  if ((resource.metadata.name ?? "").split(".").length < 3)
    throw new DecodeError("must be <kind>.<domain>.<tld>, such as cron-tab.example.com", "metadata.name");
  if (!resource.versions?.[0]?.name) throw new DecodeError("must name a version", "versions");
  if (resource.versions.length > 1)
    note("versions[1]", "is left out, with any after it: only the first was ever served");
  const definition = definitionOf(resource);
  note("", `becomes the CustomResourceDefinition ${definition.metadata.name}; its objects need no change`);
  return [definition];
};

/** How a third party's objects were stored: as JSON, wrapped. */
const thirdPartyData: Upgrade = (manifest) => {
  const { data = "", metadata } = checkedCopy<old.ThirdPartyResourceData>(
    schemaNamed(`${EXTENSIONS}.ThirdPartyResourceData`),
    manifest,
  );
  const object = data ? parseJson(Buffer.from(data, "base64").toString()) : undefined;
  if (!isJsonObject(object) || !object.apiVersion || !object.kind)
    throw new DecodeError("must hold an object with an apiVersion and a kind", "data");
  return [{ ...object, metadata: { ...(isJsonObject(object.metadata) && object.metadata), ...metadata } }];
};

export const otherUpgrades: Readonly<Record<string, Upgrade>> = {
  "extensions/v1beta1 HorizontalPodAutoscaler": autoscaler,
  "autoscaling/v1 HorizontalPodAutoscaler": retargeted,
  "autoscaling/v2 HorizontalPodAutoscaler": retargeted,
  "extensions/v1beta1 PodSecurityPolicy": securityPolicy,
  "policy/v1beta1 PodSecurityPolicy": securityPolicy,
  "extensions/v1beta1 ThirdPartyResource": thirdPartyResource,
  "extensions/v1beta1 ThirdPartyResourceData": thirdPartyData,
};
