import type { KubeObject } from "../../../api/object.ts";
import { apiVersionOf, parseApiVersion } from "../../../api/resource.ts";
import { compileLabelSelector } from "../../../api/selector.ts";
import type { ParamKind, ParamRef } from "../../../api/types/admissionregistration-v1.ts";
import type { ServerContext } from "../../extension.ts";

/** A policy or its binding cannot be applied as it is written. */
export class ConfigurationError extends Error {
  override readonly name = "ConfigurationError";
  readonly culprit: "policy" | "binding";

  constructor(culprit: "policy" | "binding", cause: string) {
    super(`failed to configure ${culprit}: ${cause}`);
    this.culprit = culprit;
  }
}

const bindingFault = (cause: string): Error => new ConfigurationError("binding", cause);

/** The policy runs once with each of these. */
export async function paramsFor(
  { state, kinds }: ServerContext,
  paramKind: ParamKind | undefined,
  paramRef: ParamRef | undefined,
  requestNamespace: string,
): Promise<readonly (KubeObject | null)[]> {
  if (!paramKind) return [null];
  const { apiVersion, kind: kindName } = paramKind;
  const kind = kinds.all().find(({ resource }) => resource.kind === kindName && apiVersionOf(resource) === apiVersion);
  if (!kind) {
    const { group, version } = parseApiVersion(apiVersion ?? "");
    const wanted = `'${group}/${version}, Kind=${kindName}'`;
    throw new ConfigurationError("policy", `failed to find resource referenced by paramKind: ${wanted}`);
  }
  if (!paramRef) return [null];

  const { namespaced } = kind.resource;
  const namespace = paramRef.namespace || (namespaced ? requestNamespace : "");
  if (namespaced && !namespace)
    throw bindingFault("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources");
  if (!namespaced && namespace)
    throw bindingFault("paramRef.namespace must not be provided for a cluster-scoped `paramKind`");
  const stored = kind.view?.storedAs ?? kind.resource;
  const selects = compileLabelSelector(paramRef.selector);
  const found = paramRef.name
    ? [state.get(stored, { namespace, name: paramRef.name }) ?? []].flat()
    : [...state.list(stored, namespace)].filter(({ metadata }) => selects(metadata.labels));
  if (found.length === 0 && paramRef.parameterNotFoundAction === "Deny")
    throw bindingFault("no params found for policy binding with `Deny` parameterNotFoundAction");
  return kind.view ? kind.view.fromStored(found) : found;
}
