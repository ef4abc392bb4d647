import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { ENVIRONMENT_SECRET_PREFIX } from "../../api/berth/names.ts";
import { jsonEqual, memberOf } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { configMaps, secrets } from "../../api/resources.ts";
import type { Attempt, Extension } from "../extension.ts";
import { requireHostRight } from "./host-rights.ts";
import { CARRIERS, environmentSourcesOf, specOf, templatesOf } from "./host-work.ts";

const REFERENCES = Object.entries({
  configMapRef: configMaps,
  configMapKeyRef: configMaps,
  secretRef: secrets,
  secretKeyRef: secrets,
});

const idOf = ({ kind }: Resource, namespace = "", name = ""): string => `${kind}/${namespace}/${name}`;

function inputsOf(carrier: Resource, object: Stored | undefined): string[] {
  if (object === undefined) return [];
  const workloads = carrier === appWrappers ? templatesOf(object) : [object];
  return workloads.flatMap(environmentSourcesOf).flatMap((source) =>
    REFERENCES.flatMap(([field, resource]) => {
      const name = memberOf(memberOf(source, field), "name");
      return typeof name === "string" ? idOf(resource, object.metadata.namespace, name) : [];
    }),
  );
}

/**
 * Whoever sets a process's environment, such as its `PATH` or `LD_PRELOAD`, chooses what it runs. So the ConfigMaps
 * and Secrets that host work reads take the host permission to write.
 */
export const hostInputs: Extension = ({ state, authorizer }) => {
  const readers = new Map<string, number>();
  const count = (id: string, step: number): void => {
    const total = (readers.get(id) ?? 0) + step;
    if (total === 0) readers.delete(id);
    else readers.set(id, total);
  };
  for (const carrier of CARRIERS) {
    state.observe(carrier, (object, old) => {
      if (object && old && specOf(object) === specOf(old)) return;
      for (const id of inputsOf(carrier, object)) count(id, 1);
      for (const id of inputsOf(carrier, old)) count(id, -1);
    });
  }

  function guard({ request, object, old }: Attempt): void {
    if (object === undefined) return;
    const { resource } = request.kind;
    const { name = "" } = object.metadata;
    // `berth submit` makes its Secret before the Job that names it.
    const isReserved = resource === secrets && name.startsWith(ENVIRONMENT_SECRET_PREFIX);
    if (!isReserved && !(readers.size > 0 && readers.has(idOf(resource, request.namespace, name)))) return;
    if (old && jsonEqual(memberOf(object, "data"), memberOf(old, "data"))) return;
    requireHostRight(authorizer, request, request.user, {
      preamble: "it sets the environment of a host process, and ",
    });
  }

  return { admission: [{ resources: [configMaps, secrets], guard }] };
};
