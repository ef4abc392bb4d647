/** `berth/driver`. */
export {
  type AllocationRequest,
  answerSchedulingContext,
  type ClassicDriver,
  type NodeQuestion,
  onNode,
  type PendingClaim,
  startClassicDriver,
  tendClaim,
} from "../client/driver/classic.ts";
export {
  type DeviceGroup,
  type NamedResources,
  type Pool,
  publishNamedResources,
  publishSlices,
} from "../client/driver/slices.ts";
