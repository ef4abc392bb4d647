import { type AppWrapper, appWrappers, type GenericItem } from "../api/berth/app-wrapper.ts";
import { DEFAULT_SCHEDULER_NAME, QUEUE_LABEL, WRAPPED_NAME_LABEL, WRAPPER_LABEL } from "../api/berth/names.ts";
import { isOwnService, itemsOf } from "../api/berth/wrapped-items.ts";
import { getOwn, isJsonObject, type JsonObject } from "../api/json.ts";
import { controllerOf, keyOf, type KubeObject } from "../api/object.ts";
import { apiVersionOf } from "../api/resource.ts";

const LONGEST_LABEL = 63;

export const objectAt = (parent: JsonObject | undefined, key: string): JsonObject => {
  const value = parent?.[key];
  return isJsonObject(value) ? value : {};
};

export const textAt = (parent: JsonObject | undefined, key: string): string => {
  const value = parent?.[key];
  return typeof value === "string" ? value : "";
};

/** The wrapper's name as a label value. A long one ends in a digest, so that wrappers do not share pods. */
function wrapperLabelOf({ metadata: { name = "" } }: AppWrapper): string {
  if (name.length <= LONGEST_LABEL) return name;
  // FNV-1a.
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  const digest = (hash >>> 0).toString(16).padStart(8, "0");
  return `${name.slice(0, LONGEST_LABEL - digest.length - 1)}-${digest}`;
}

export function wrapperKeyOf(wrapper: AppWrapper): string {
  return keyOf({ namespace: wrapper.metadata.namespace, name: wrapperLabelOf(wrapper) });
}

export function isWrapped(object: KubeObject): boolean {
  const owner = controllerOf(object);
  return owner?.kind === appWrappers.kind && owner.apiVersion === apiVersionOf(appWrappers);
}

export const isJobItem = ({ generictemplate }: GenericItem): boolean =>
  generictemplate?.["apiVersion"] === "batch/v1" && generictemplate["kind"] === "Job";

export const isPodItem = ({ generictemplate }: GenericItem): boolean =>
  generictemplate?.["apiVersion"] === "v1" && generictemplate["kind"] === "Pod";

/** A Service's name starts with a letter and has no dots. */
const serviceNameOf = (wrapper: AppWrapper): string =>
  wrapperLabelOf(wrapper).replaceAll(".", "-").replace(/^\d/, "aw-$&");

/** Always known beforehand, so that creating an item twice makes one object. */
export function itemNameOf(wrapper: AppWrapper, index: number): string {
  const metadata = objectAt(itemsOf(wrapper)[index]?.generictemplate, "metadata");
  const prefix = textAt(metadata, "generateName").slice(0, LONGEST_LABEL - 10);
  const given = isOwnService(wrapper, index) ? serviceNameOf(wrapper) : textAt(metadata, "name");
  const name = given || (prefix && `${prefix}${wrapper.metadata.uid?.slice(0, 5) ?? ""}${index}`);
  return name.length > LONGEST_LABEL ? name.slice(0, LONGEST_LABEL).replace(/[-.]+$/, "") : name;
}

const isPodTemplate = (value: JsonObject): boolean => Array.isArray(objectAt(value, "spec")["containers"]);

/** Anything with `spec.containers`, at any depth: a Pod itself, a Job's template, each group of a custom kind. */
export function podTemplatesIn(value: unknown): JsonObject[] {
  if (isJsonObject(value) && isPodTemplate(value)) return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(podTemplatesIn) : [];
}

function addLabels(object: JsonObject, labels: JsonObject, fallbacks: JsonObject = {}): void {
  const metadata = objectAt(object, "metadata");
  object["metadata"] = { ...metadata, labels: { ...fallbacks, ...objectAt(metadata, "labels"), ...labels } };
}

/** The item as it is to be created, less its owner: named, labelled, and with its pods handed to the scheduler. */
export function renderItem(wrapper: AppWrapper, index: number, schedulerName: string): JsonObject & KubeObject {
  const item = itemsOf(wrapper)[index] ?? {};
  const object = structuredClone(item.generictemplate ?? {});
  const name = itemNameOf(wrapper, index);
  const ours = { [WRAPPER_LABEL]: wrapperLabelOf(wrapper), [WRAPPED_NAME_LABEL]: name };
  const labels = objectAt(objectAt(object, "metadata"), "labels");
  const nodeSelector = wrapper.spec?.schedulingSpec?.nodeSelector;
  // As in MCAD, the object's labels replace those of `spec.template`, but not so as to break its selector.
  const { template: main, selector } = objectAt(object, "spec");
  const selected = isJsonObject(selector) ? { ...selector, ...objectAt(selector, "matchLabels") } : {};
  const overriding = Object.fromEntries(
    Object.entries(labels).filter(([key, value]) => (getOwn(selected, key) ?? value) === value),
  );
  for (const template of podTemplatesIn(object)) {
    addLabels(template, template === main ? { ...overriding, ...ours } : ours, labels);
    const spec = objectAt(template, "spec");
    if ((spec["schedulerName"] || DEFAULT_SCHEDULER_NAME) === DEFAULT_SCHEDULER_NAME)
      spec["schedulerName"] = schedulerName;
    if (nodeSelector) spec["nodeSelector"] = { ...objectAt(spec, "nodeSelector"), ...nodeSelector };
  }
  // It was suspended to be queued, and the wrapper has done its queueing.
  if (isJobItem(item) && QUEUE_LABEL in labels) object["spec"] = { ...objectAt(object, "spec"), suspend: false };
  if (isOwnService(wrapper, index))
    object["spec"] = { selector: { [WRAPPER_LABEL]: ours[WRAPPER_LABEL] }, ...objectAt(object, "spec") };
  addLabels(object, ours);
  // An object copied from a cluster still carries that cluster's bookkeeping.
  const { uid: _uid, resourceVersion: _version, ...metadata } = objectAt(object, "metadata");
  return { ...object, metadata: { ...metadata, name } };
}
