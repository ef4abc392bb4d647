/** Ingress and NetworkPolicy. */
import { ingresses, ingressesV1beta1, networkPolicies, networkPoliciesV1beta1 } from "../resources.ts";
import type * as old from "../types/extensions-v1beta1.ts";
import type { Ingress, IngressBackend, NetworkPolicy } from "../types/networking-v1.ts";
import type { Conversion } from "./conversion.ts";

/** An old path is a regular expression, or whatever its controller made of it. `Prefix` would match otherwise. */
export const OLD_PATH_TYPE = "ImplementationSpecific";

function backendToToday({ serviceName: name = "", servicePort, ...backend }: old.IngressBackend = {}): IngressBackend {
  if (!name && !servicePort) return backend;
  const port = typeof servicePort === "string" ? { name: servicePort } : { number: servicePort };
  return { service: { name, port }, ...backend };
}

function backendFromToday({ service, ...backend }: IngressBackend): old.IngressBackend {
  return { serviceName: service?.name, servicePort: service?.port?.name ?? service?.port?.number ?? 0, ...backend };
}

interface Rule<Path> {
  readonly http?: { readonly paths: readonly Path[] };
}

function mapPaths<From, To>(rules: readonly Rule<From>[] | undefined, map: (path: From) => To): Rule<To>[] | undefined {
  // A manifest may lack the paths that the type requires.
  return rules?.map(({ http, ...rule }) => ({ ...rule, http: http && { ...http, paths: http.paths?.map(map) } }));
}

export const ingressConversion: Conversion<old.Ingress, Ingress> = {
  old: ingressesV1beta1,
  today: ingresses,
  toToday({ spec: { backend, ...spec } = {}, ...ingress }) {
    const rules = mapPaths(spec.rules, (path) => ({
      ...path,
      pathType: path.pathType ?? OLD_PATH_TYPE,
      backend: backendToToday(path.backend),
    }));
    return { ...ingress, spec: { defaultBackend: backend && backendToToday(backend), ...spec, rules } };
  },
  fromToday({ spec: { defaultBackend, ...spec } = {}, ...ingress }) {
    const rules = mapPaths(spec.rules, (path) => ({
      ...path,
      pathType: path.pathType === OLD_PATH_TYPE ? undefined : path.pathType,
      backend: backendFromToday(path.backend),
    }));
    return { ...ingress, spec: { backend: defaultBackend && backendFromToday(defaultBackend), ...spec, rules } };
  },
  moves: [
    ["spec.backend", "spec.defaultBackend"],
    ["spec.defaultBackend.serviceName", "spec.defaultBackend.service.name"],
    ["spec.defaultBackend.servicePort", "spec.defaultBackend.service.port"],
  ],
};

export const networkPolicyConversion: Conversion<old.NetworkPolicy, NetworkPolicy> = {
  old: networkPoliciesV1beta1,
  today: networkPolicies,
  toToday: (policy) => policy,
  fromToday: (policy) => ({ ...policy, spec: { podSelector: {}, ...policy.spec } }),
};
