/** `berth/client`. It loads no server code. */
export { appWrappers } from "../api/berth/app-wrapper.ts";
export { queues } from "../api/berth/queue.ts";
export { queueReports } from "../api/berth/queue-report.ts";
export { quotaSubtrees } from "../api/berth/quota-subtree.ts";
export { DecodeError } from "../api/codec/error.ts";
export type { Duration } from "../api/duration.ts";
export {
  ApiError,
  ignoreNotFound,
  isAlreadyExists,
  isConflict,
  isExpired,
  isForbidden,
  isNotFound,
} from "../api/errors.ts";
export type { Input } from "../api/input.ts";
export { nodeMetrics, podMetrics } from "../api/metrics/resources.ts";
export type { Draft, KubeObject, ObjectName, Stored } from "../api/object.ts";
export { controllerReference } from "../api/owner-reference.ts";
export { defineResource, type Resource } from "../api/resource.ts";
export * from "../api/resources.ts";
export type { LogOptions, ObjectList, ServedResource, SubresourceCall } from "../client/cluster.ts";
export type { Kubeconfig } from "../client/kubeconfig.ts";
export { Client, type Configuration } from "../client/typed/client.ts";
export { connect, type ConnectOptions } from "../client/typed/connect.ts";
export {
  AlreadyExistsError,
  BadRequestError,
  ConflictError,
  ExpiredError,
  ForbiddenError,
  InvalidError,
  NotFoundError,
  TooManyRequestsError,
  UnauthorizedError,
} from "../client/typed/errors.ts";
export type { Informer, Running } from "../client/typed/mirror.ts";
export type {
  ApplyOptions,
  ClientOptions,
  DeleteOptions,
  JsonPatchOperation,
  ListOptions,
  Name,
  Patch,
  PatchBody,
  RequestOptions,
  WatchOptions,
  WriteOptions,
} from "../client/typed/options.ts";
export {
  type Reconcile,
  type ReconcileOptions,
  type ReconcileRequest,
  type ReconcileResult,
  trigger,
  type Trigger,
} from "../client/typed/reconciler.ts";
export type { Change } from "../client/typed/watch.ts";
