import { appsV1 } from "berth/apply";
import {
  type Client,
  controllerReference,
  defineResource,
  deployments,
  type KubeObject,
  type Running,
} from "berth/client";

export interface Widget extends KubeObject {
  spec?: { size?: number; tags?: string[] };
  status?: { ready?: number };
}

export const widgets = defineResource<Widget>({
  group: "example.com",
  version: "v1",
  kind: "Widget",
  plural: "widgets",
  namespaced: true,
});

/** Keeps a Deployment of each Widget's size, and reports how many of its pods are ready. */
export function startWidgetOperator(client: Client): Promise<Running> {
  return client.reconcile(
    widgets,
    async ({ name, namespace, object: widget }) => {
      if (!widget) return;
      const labels = { widget: name };
      const wanted = appsV1
        .deployment(name, namespace)
        .withOwnerReferences(controllerReference(widget))
        .withSpec({
          replicas: widget.spec?.size,
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: "part", image: "part" }] } },
        });
      const { status } = await client.apply(wanted, { force: true });
      await client.applyStatus(widgets, {
        metadata: { name, namespace },
        status: { ready: status?.readyReplicas ?? 0 },
      });
    },
    { owns: [deployments] },
  );
}
