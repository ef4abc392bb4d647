/** Small valid objects for written cases. */
import { customResourceDefinitions } from "../../../src/api/resources.ts";
import type { Api } from "./scenario.ts";

export const TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io";
export const UNCHECKED = { unchecked: true };

export const configMap = (name, data: unknown = { a: "1" }, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});

export const secret = (name, metadata = {}) => ({ apiVersion: "v1", kind: "Secret", metadata: { name, ...metadata } });

export const pod = (name, spec = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, ...metadata },
  spec: { containers: [{ name: "main", image: "web:1" }], ...spec },
});

export const deployment = (name, spec = {}, podSpec = {}, metadata = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, ...metadata },
  spec: {
    selector: { matchLabels: { app: "web" } },
    template: {
      metadata: { labels: { app: "web" } },
      spec: { containers: [{ name: "main", image: "web:1" }], ...podSpec },
    },
    ...spec,
  },
});

export const ANYTHING = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** Serves a custom kind in a group of the scenario's own. */
export async function defineWidgets(api: Api, spec: object = ANYTHING) {
  const resource = { group: `${api.namespace}.example.com`, version: "v1", plural: "widgets", namespaced: true };
  const version = {
    name: "v1",
    served: true,
    storage: true,
    subresources: { status: {}, scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size" } },
    schema: { openAPIV3Schema: { type: "object", properties: { spec, status: ANYTHING } } },
  };
  const definition = {
    metadata: { name: `widgets.${resource.group}` },
    spec: {
      group: resource.group,
      scope: "Namespaced",
      names: { plural: "widgets", kind: "Widget" },
      versions: [version],
    },
  };
  await api.post(api.path(customResourceDefinitions), definition, UNCHECKED);
  await api.until(api.path(resource));
  const widget = (name, body = {}) => ({
    apiVersion: `${resource.group}/v1`,
    kind: "Widget",
    metadata: { name },
    ...body,
  });
  return { widgets: resource, widget };
}
