import { berthCrds } from "../../api/berth/crds.ts";
import { forbidden, notFound } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import type { Kind } from "../../api/kind.ts";
import { qualifiedName } from "../../api/resource.ts";
import { customResourceDefinitions } from "../../api/resources.ts";
import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import { type AdmissionPlugin, definePlugin, type Extension, type ServerContext } from "../extension.ts";
import { WebhookClient } from "../webhook-client.ts";
import { Catalog } from "./catalog.ts";
import { isEstablished } from "./definition/conditions.ts";
import { definitionKind } from "./definition/kind.ts";
import { loadRules } from "./rules/loader.ts";
import { hasRules } from "./schema/props.ts";
import { Upkeep } from "./upkeep.ts";

export { kindsOf } from "./kinds.ts";

const definitionLoadsRules = definePlugin<CustomResourceDefinition>({
  resources: [customResourceDefinitions],
  mutate: ({ object }) =>
    object?.spec.versions?.some(({ schema }) => hasRules(schema?.openAPIV3Schema)) ? loadRules() : undefined,
});

function instanceAdmission(catalog: Catalog): AdmissionPlugin {
  const kindsSeen = new WeakSet<Kind>();
  return {
    mutate({ request: { kind } }) {
      if (!kind.isCustom || kindsSeen.has(kind)) return undefined;
      const loading = hasRules(kind.openApiSchema) ? loadRules() : undefined;
      if (loading === undefined) kindsSeen.add(kind);
      return loading;
    },
    guard({ request: { kind, name }, operation }) {
      if (!kind.isCustom || operation !== "CREATE") return;
      const definitionName = qualifiedName(kind.resource);
      const standing = catalog.find(definitionName);
      if (standing === undefined) throw notFound(customResourceDefinitions, definitionName);
      if (standing.definition.metadata.deletionTimestamp)
        throw forbidden(kind.resource, name, "create not allowed while custom resource definition is terminating");
    },
  };
}

/** Creates the definition, or brings it up to date. A write that changes nothing stores nothing. */
async function install(context: ServerContext, definition: CustomResourceDefinition): Promise<void> {
  const cluster = context.clusterAs();
  const existing = context.state.get(customResourceDefinitions, { name: definition.metadata.name ?? "" });
  if (existing === undefined) await cluster.create(customResourceDefinitions, definition);
  else if (!jsonEqual({ ...existing.spec, conversion: undefined }, definition.spec))
    await cluster.patch(customResourceDefinitions, existing.metadata, {
      type: "merge",
      body: { spec: definition.spec },
    });
}

/** Serves CustomResourceDefinitions, and the kinds that they define. */
export const customResources: Extension = (context) => {
  const { kinds, state } = context;
  const upkeep: Upkeep = new Upkeep(context, (name) => catalog.find(name));
  const catalog = new Catalog(kinds, new WebhookClient(context), (name) => upkeep.request(name));
  kinds.serve(customResourceDefinitions, [definitionKind()]);

  // Those that hold names go first, so that after a restart the same definitions wait.
  const saved = [...state.list(customResourceDefinitions)];
  for (const definition of saved.filter(isEstablished)) catalog.put(definition);
  state.observe(customResourceDefinitions, (definition, old) => {
    if (definition) catalog.put(definition);
    else if (old) catalog.remove(old);
  });
  return {
    admission: [definitionLoadsRules, instanceAdmission(catalog)],
    async start() {
      await Promise.all(berthCrds.map((definition) => install(context, definition)));
    },
  };
};
