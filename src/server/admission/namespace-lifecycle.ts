import { forbidden, notFound } from "../../api/errors.ts";
import { namespaces } from "../../api/resources.ts";
import type { Attempt, Extension } from "../extension.ts";

const PERMANENT = ["default", "kube-system", "kube-public"];

/** Nothing is created in a namespace that is missing or being deleted, and the system's namespaces stay. */
export const namespaceLifecycle: Extension = ({ state }) => {
  const check = ({ request, operation }: Attempt): void => {
    const { resource } = request.kind;
    if (operation === "DELETE") {
      if (resource === namespaces && PERMANENT.includes(request.name))
        throw forbidden(resource, request.name, "this namespace may not be deleted");
      return;
    }
    if (!request.namespace || resource.group === "authorization.k8s.io") return;
    const namespace = state.get(namespaces, { name: request.namespace });
    if (namespace === undefined) throw notFound(namespaces, request.namespace);
    if (operation === "CREATE" && namespace.status?.phase === "Terminating") {
      const cause = `unable to create new content in namespace ${request.namespace} because it is being terminated`;
      throw forbidden(resource, request.name, cause, [
        {
          reason: "NamespaceTerminating",
          message: `namespace ${request.namespace} is being terminated`,
          field: "metadata.namespace",
        },
      ]);
    }
  };
  // Checked again at the write, since the namespace may go while a webhook is being called.
  return { admission: [{ mutate: check, guard: check }] };
};
