// Damaged objects and patches go through the whole pipeline of a server in process, as dry runs.
import { lazy } from "../../src/api/lazy.ts";
import { customResourceDefinitions } from "../../src/api/resources.ts";
import { startControlPlane } from "../../src/cli/control-plane.ts";
import {
  definition,
  integer,
  keyedBy,
  list,
  object,
  open,
  resourceOf,
  rules,
  text,
  version,
} from "../support/custom-resources.ts";
import { coreSamples } from "../support/samples/core.ts";
import { definitionSample } from "../support/samples/custom-resource-definition.ts";
import { deviceSamples } from "../support/samples/devices.ts";
import { groupSamples, sample } from "../support/samples/groups.ts";
import type { Dice } from "./dice.ts";
import { jsonPatch } from "./grammars.ts";
import { mutatedValue } from "./mutate.ts";

const widgetSpec = object(
  {
    size: { ...integer, minimum: 1, multipleOf: 2, default: 2 },
    name: { ...text, pattern: "^[a-z]+$", maxLength: 64 },
    parts: list(
      object({ name: { ...text, maxLength: 8 }, at: { ...text, format: "date-time" } }, { required: ["name"] }),
      keyedBy("name"),
    ),
    tags: list(text, { "x-kubernetes-list-type": "set" }),
    extra: open,
  },
  rules("self.size >= oldSelf.size", "!has(self.name) || self.name.matches('^a')"),
);
const widgets = definition([version("v1", widgetSpec)]);
const widget = {
  size: 2,
  name: "a",
  parts: [{ name: "a", at: "2030-01-01T00:00:00Z" }],
  tags: ["a"],
  extra: { a: [{ b: 1 }] },
};

export const samples = [
  ...coreSamples,
  ...groupSamples,
  ...deviceSamples,
  definitionSample,
  { resource: customResourceDefinitions, object: widgets },
  ...["a", "b", "c"].map((name) => sample(resourceOf(widgets), name, { spec: widget })),
].map(({ resource, object }) => {
  const metadata = { ...object.metadata, namespace: resource.namespaced ? "default" : undefined };
  return { resource, object: { ...object, metadata } };
});

/** Admission that would refuse the samples, or call their webhooks, is never stored. */
const storedSamples = samples.filter(
  ({ resource }) =>
    !/^admissionregistration|^apiregistration|quotas$|limitranges$/.test(resource.group || resource.plural),
);

async function start() {
  const plane = await startControlPlane({
    controllers: "serviceaccount",
    // It ends the process, which the runner reports.
    reportError: (_, error) => void Promise.reject(error),
  });
  await plane.settle();
  await plane.cluster.create(customResourceDefinitions, widgets);
  await plane.settle();
  return plane.cluster;
}

const empty = lazy(start);
const filled = lazy(async () => {
  const cluster = await start();
  for (const { resource, object } of storedSamples) await cluster.create(resource, object).catch(() => {});
  return cluster;
});

const DIRECTIVES =
  "$patch replace delete merge $retainKeys $setElementOrder/containers $deleteFromPrimitiveList/finalizers managedFields".split(
    " ",
  );

export function patchOf(dice: Dice, type: string) {
  const { resource, object } = dice.pick(storedSamples);
  const body = type === "json" ? jsonPatch(dice, object) : object;
  const { namespace, name } = object.metadata;
  const subresource = object.status && dice.oneIn(2) ? "status" : undefined;
  return {
    resource,
    name: { namespace, name },
    subresource,
    type,
    body: type === "json" && dice.oneIn(2) ? body : mutatedValue(dice, body, DIRECTIVES),
  };
}

export async function tryCreate({ resource, object }) {
  // The client itself reads the namespace.
  const body = { ...object, metadata: { ...object?.metadata, namespace: resource.namespaced ? "default" : undefined } };
  return (await empty()).create(resource, body, { dryRun: true });
}

export async function tryPatch({ resource, name, subresource, type, body }) {
  return (await filled()).patch(
    resource,
    name,
    { type, body, force: type === "apply" || undefined },
    { dryRun: true, subresource },
  );
}
