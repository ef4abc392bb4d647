/** `berth/api`. */
import { eventsV1 as eventsResource } from "../api/resources.ts";
import type * as events from "../api/types/events-v1.ts";

export * from "../api/berth/index.ts";
export { DecodeError } from "../api/codec/error.ts";
export { conditionOf, hasCondition } from "../api/conditions.ts";
export type { FieldFault } from "../api/field-path.ts";
export type { Input } from "../api/input.ts";
export { type Upgraded, upgradeDocument as upgradeManifest } from "../api/legacy/manifest/index.ts";
export { type NodeMetrics, nodeMetrics, type PodMetrics, podMetrics } from "../api/metrics/resources.ts";
export type { Draft, KubeObject, ObjectName, Stored } from "../api/object.ts";
export { CLAIM_FINALIZERS } from "../api/pod-claims.ts";
export {
  addQuantities,
  approximateValue,
  canonicalQuantity,
  compareQuantities,
  formatQuantity,
  milliValue,
  multiplyQuantity,
  parseQuantity,
  type Quantity,
  QuantityError,
  quantityOf,
  subtractQuantities,
  wholeValue,
} from "../api/quantity.ts";
export { apiVersionOf, defineResource, type Resource } from "../api/resource.ts";
export * from "../api/resources.ts";
export { compileLabelSelector, formatLabelSelector } from "../api/selector.ts";
export type * from "../api/types/index.ts";
export { ALLOCATION_MODES, GROUPS, type GroupVersion, LIMITS } from "./objects/constants.ts";
export { fromJson, fromProtobuf, fromYaml, parseManifests, toJson, toProtobuf, toYaml } from "./objects/encodings.ts";
export type { ReadOptions } from "./objects/kinds.ts";
export { convert, resourceFromDefinition, validate, withDefaults } from "./objects/rules.ts";

/** The one name that stands both for a resource and for the types of its group. */
export const eventsV1 = eventsResource;
export declare namespace eventsV1 {
  type Event = events.Event;
  type EventSeries = events.EventSeries;
}
