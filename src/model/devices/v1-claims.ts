/** The claims and classes of resource.k8s.io/v1, as the allocator takes them. */
import type {
  DeviceClass,
  DeviceRequest,
  DeviceSelector,
  ExactDeviceRequest,
  ResourceClaim,
  ResourceClaimSpec,
} from "../../api/types/resource-v1.ts";
import type { Catalog } from "../template.ts";
import { nanosOf } from "./capacity.ts";
import { type Allocation, type Alternative, type Backing, claimModelOf, type ConstraintModel } from "./claim.ts";
import { deviceId, qualified } from "./device.ts";
import type { ClaimMeaning } from "./reading.ts";

const MOST_RESULTS = 32;
/** Every class backs the extended resource of this prefix and its name. */
const CLASS_RESOURCE_PREFIX = "deviceclass.resource.kubernetes.io/";

const expressionsOf = (selectors: readonly DeviceSelector[] = []): string[] =>
  selectors.flatMap(({ cel }) => cel?.expression ?? []);

/** By the name that a result gives: `request`, or `request/subrequest`. */
export function alternativesIn({ name, exactly, firstAvailable = [] }: DeviceRequest): [string, ExactDeviceRequest][] {
  return exactly ? [[name, exactly]] : firstAvailable.map((sub) => [`${name}/${sub.name}`, sub]);
}

/** No names means every request, and a request's name covers its subrequests. */
export function isNamedBy(names: readonly string[] | undefined, alternative: string): boolean {
  return !names?.length || names.some((name) => name === alternative || alternative.startsWith(`${name}/`));
}

function alternativeOf(name: string, request: ExactDeviceRequest, deviceClass: DeviceClass | undefined): Alternative {
  const amounts = Object.entries(request.capacity?.requests ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    name,
    className: request.deviceClassName,
    classSelectors: expressionsOf(deviceClass?.spec.selectors),
    selectors: expressionsOf(request.selectors),
    count: request.allocationMode === "All" ? "all" : Number(request.count ?? 1),
    isAdmin: request.adminAccess || undefined,
    tolerations: request.tolerations?.map(({ key, operator, value, effect }) => ({
      key,
      operator: operator || "Equal",
      value,
      effect,
    })),
    capacity: amounts.length > 0 ? Object.fromEntries(amounts) : undefined,
  };
}

/** Returns why it cannot be read, if it cannot. */
export function meaningOf({ devices }: ResourceClaimSpec, classes: Catalog<DeviceClass>): ClaimMeaning | string {
  const named = (devices?.requests ?? []).map((request) => ({ name: request.name, all: alternativesIn(request) }));
  const all = named.flatMap((request) => request.all);
  const orphan = all.find(([, { deviceClassName }]) => classes.get(deviceClassName) === undefined);
  if (orphan) return `request "${orphan[0]}": DeviceClass "${orphan[1].deviceClassName}" does not exist`;
  const requests = named.map((request) => ({
    name: request.name,
    alternatives: request.all.map(([name, each]) => alternativeOf(name, each, classes.get(each.deviceClassName))),
  }));
  const constraints = (devices?.constraints ?? []).map(
    ({ requests: names, matchAttribute, distinctAttribute = "" }): ConstraintModel => ({
      kind: matchAttribute === undefined ? "distinctAttribute" : "matchAttribute",
      attribute: matchAttribute ?? distinctAttribute,
      alternatives: all.map(([name]) => name).filter((name) => isNamedBy(names, name)),
    }),
  );
  return { claim: claimModelOf({ requests, constraints, mostResults: MOST_RESULTS, errorScope: "pod" }) };
}

export function allocationOf({ status }: ResourceClaim): Allocation | undefined {
  if (status?.allocation === undefined) return undefined;
  const picks = (status.allocation.devices?.results ?? []).map((result) => {
    const amounts = Object.entries(result.consumedCapacity ?? {});
    const consumed = new Map(amounts.map(([name, amount]) => [qualified(result.driver, name), nanosOf(amount)]));
    return {
      request: result.request,
      deviceId: deviceId(result.driver, result.pool, result.device),
      isAdmin: result.adminAccess,
      tolerations: result.tolerations,
      consumed: result.shareID !== undefined && !result.adminAccess ? consumed : undefined,
    };
  });
  return { picks, nodeSelector: status.allocation.nodeSelector };
}

/** Of several classes that name one resource, the newest has it, and of those the first by name. */
export function backingsOf(classes: Iterable<DeviceClass>): Map<string, Backing> {
  const backings = new Map<string, Backing>();
  const createdMs = ({ metadata }: DeviceClass): number => Date.parse(metadata.creationTimestamp ?? "") || 0;
  const winnersLast = [...classes].sort(
    (a, b) => createdMs(a) - createdMs(b) || ((a.metadata.name ?? "") < (b.metadata.name ?? "") ? 1 : -1),
  );
  for (const deviceClass of winnersLast) {
    const { name = "" } = deviceClass.metadata;
    const backing = { alternative: alternativeOf(name, { deviceClassName: name }, deviceClass), isClaimable: true };
    backings.set(CLASS_RESOURCE_PREFIX + name, backing);
    if (deviceClass.spec.extendedResourceName) backings.set(deviceClass.spec.extendedResourceName, backing);
  }
  return backings;
}
