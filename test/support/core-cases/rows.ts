/**
 * Written cases for the core kinds. The quick tests hold Berth to each row's `faults`, and the differential suite
 * sends the same requests to kube-apiserver.
 */
export interface Row {
  name: string;
  resource;
  /** Without its `apiVersion`, `kind` and name. */
  object;
  /** Written after the object is created. */
  status?: object;
  /** A merge patch. With one, `faults` is about it rather than about the creation. */
  patch?: object;
  subresource?: string;
  /** `Reason field`, sorted; empty if the request succeeds. */
  faults: string[];
}

export const creating =
  (resource, build = (object) => object) =>
  ([name, given, ...faults]): Row => ({ name, resource, object: build(given), faults });

export const updating =
  (resource, object, rest: Partial<Row> = {}) =>
  ([name, patch, ...faults]): Row => ({ name, resource, object, patch, faults, ...rest });

export const objectOf = ({ resource, object }: Row, name: string) => ({
  apiVersion: resource.group ? `${resource.group}/v1` : "v1",
  kind: resource.kind,
  ...object,
  metadata: { name, ...object.metadata },
});
