export const GROUP = "example.com";

export const object = (properties, more = {}) => ({ type: "object", properties, ...more });
export const list = (items, more = {}) => ({ type: "array", items, ...more });
export const text = { type: "string" };
export const integer = { type: "integer" };
export const rules = (...written) => ({
  "x-kubernetes-validations": written.map((rule) => (typeof rule === "string" ? { rule } : rule)),
});
export const keyedBy = (...keys) => ({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
export const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** A version whose objects have this `spec` and any `status`. */
export function version(name: string, spec, more = {}) {
  return {
    name,
    served: true,
    storage: name === "v1",
    schema: { openAPIV3Schema: object({ spec, status: open }) },
    ...more,
  };
}

export function definition(versions, { group = GROUP, kind = "Widget", names = {}, ...spec }: any = {}) {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { plural, kind, ...names }, versions, ...spec },
  };
}

export function resourceOf({ spec: { group, names, scope } }, name = "v1") {
  return { group, version: name, kind: names.kind, plural: names.plural, namespaced: scope === "Namespaced" };
}
