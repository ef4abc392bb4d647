import { isJsonObject } from "../json.ts";
import type { AppWrapper, GenericItem } from "./app-wrapper.ts";

/** Admission reads a wrapper before its schema has been checked. */
function listedIn({ spec }: AppWrapper): readonly GenericItem[] {
  const items = spec?.resources?.GenericItems;
  return Array.isArray(items) ? items : [];
}

/** The listed items, and then `spec.service` as a Service with no name. MCAD's own examples leave that one empty. */
export function itemsOf(wrapper: AppWrapper): readonly GenericItem[] {
  const spec = wrapper.spec?.service?.spec;
  if (!isJsonObject(spec) || Object.keys(spec).length === 0) return listedIn(wrapper);
  return [...listedIn(wrapper), { generictemplate: { apiVersion: "v1", kind: "Service", spec } }];
}

export const isOwnService = (wrapper: AppWrapper, index: number): boolean => index >= listedIn(wrapper).length;

/** Where the author wrote it. */
export const itemPathOf = (wrapper: AppWrapper, index: number): string =>
  isOwnService(wrapper, index) ? "spec.service" : `spec.resources.GenericItems[${index}]`;
