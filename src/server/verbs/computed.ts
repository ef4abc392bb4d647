import { notFound } from "../../api/errors.ts";
import { keyOf, type KubeObject, type Stored } from "../../api/object.ts";
import { Encoded } from "../../store/revision.ts";
import type { Computed } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { compileFilter, type Selectors } from "./filter.ts";
import { methodNotAllowed } from "../endpoint.ts";
import type { Page } from "./list.ts";

function chooser(request: ApiRequest, selectors: Selectors): (source: Stored) => boolean {
  const { mayMatch, matches } = compileFilter(request, selectors);
  return (source) => mayMatch({ object: source }) && matches(source);
}

/** One object, or a report. */
export async function getComputed(
  computed: Computed,
  request: ApiRequest,
  selectors: Selectors = {},
): Promise<KubeObject> {
  if (request.subresource && computed.report) return computed.report(request, chooser(request, selectors));
  if (!computed.objects) throw methodNotAllowed();
  const [object] = await computed.objects(request, () => true);
  if (object === undefined) throw notFound(request.kind.resource, request.name);
  return object;
}

/** Always whole: there is no revision that a later page could go on from. */
export async function listComputed(computed: Computed, request: ApiRequest, selectors: Selectors): Promise<Page> {
  if (!computed.objects) throw methodNotAllowed();
  const objects = await computed.objects(request, chooser(request, selectors));
  const items = objects
    .map((object) => ({ key: keyOf({ name: "", ...object.metadata }), item: new Encoded(object as Stored) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ item }) => item);
  return { items, metadata: { resourceVersion: "" } };
}
