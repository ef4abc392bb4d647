/** Writes the allocator's answer as the status of a resource.k8s.io/v1 claim. */
import { formatQuantity } from "../../api/quantity.ts";
import type {
  AllocationResult,
  DeviceAllocationConfiguration,
  DeviceClass,
  DeviceRequestAllocationResult,
  ResourceClaim,
  ResourceClaimSpec,
} from "../../api/types/resource-v1.ts";
import type { Catalog } from "../template.ts";
import type { Given } from "./claim.ts";
import { nodeSelectorOf } from "./device.ts";
import { alternativesIn, isNamedBy } from "./v1-claims.ts";

export interface ResultSources {
  readonly classes: Catalog<DeviceClass>;
  readonly now: string;
  newShareId(): string;
}

/** What the classes say comes first, so that what the claim says overrides it. */
function configOf(
  { devices }: ResourceClaimSpec,
  classNames: ReadonlyMap<string, string>,
  classes: Catalog<DeviceClass>,
): DeviceAllocationConfiguration[] {
  const chosen = [...classNames.keys()];
  const fromClasses = [...new Set(classNames.values())].flatMap((className) => {
    const requests = chosen.filter((name) => classNames.get(name) === className);
    return (classes.get(className)?.spec.config ?? []).map(({ opaque }) => ({ source: "FromClass", requests, opaque }));
  });
  const fromClaim = (devices?.config ?? [])
    .filter(({ requests }) => !requests?.length || chosen.some((name) => isNamedBy(requests, name)))
    .map(({ requests, opaque }) => ({ source: "FromClaim", requests, opaque }));
  return [...fromClasses, ...fromClaim];
}

export function allocationResultOf(
  spec: ResourceClaimSpec,
  given: readonly Given[],
  node: string,
  sources: ResultSources,
): AllocationResult {
  const requests = new Map((spec.devices?.requests ?? []).flatMap(alternativesIn));
  const results = given.map(({ request, device, isAdmin, consumed }): DeviceRequestAllocationResult => {
    const { traits, pool, name, bindingConditions, bindingFailureConditions } = device;
    const amounts = [...traits.capacities].map(([qualifiedName, { name: published, format }]) => [
      published,
      formatQuantity({ nanos: consumed?.get(qualifiedName) ?? 0n, format }),
    ]);
    return {
      request,
      driver: traits.driver,
      pool,
      device: name,
      adminAccess: isAdmin || undefined,
      tolerations: requests.get(request)?.tolerations,
      bindingConditions,
      bindingFailureConditions,
      shareID: consumed && sources.newShareId(),
      consumedCapacity: consumed && amounts.length > 0 ? Object.fromEntries(amounts) : undefined,
    };
  });
  const classNames = new Map(given.map(({ request }) => [request, requests.get(request)?.deviceClassName ?? ""]));
  const config = configOf(spec, classNames, sources.classes);
  return {
    devices: { results, config: config.length > 0 ? config : undefined },
    nodeSelector: nodeSelectorOf(
      given.map(({ device }) => device),
      node,
    ),
    allocationTimestamp: results.some(({ bindingConditions }) => bindingConditions?.length) ? sources.now : undefined,
  };
}

export interface BindingDelay {
  readonly hasFailed: boolean;
  /** Names the device and the condition. */
  readonly cause: string;
  readonly sinceMs: number | undefined;
}

/** Undefined once every device's binding conditions are true. */
export function bindingDelayOf({ status }: ResourceClaim): BindingDelay | undefined {
  const sinceMs = Date.parse(status?.allocation?.allocationTimestamp ?? "") || undefined;
  let delay: BindingDelay | undefined;
  for (const result of status?.allocation?.devices?.results ?? []) {
    if (!result.bindingConditions?.length) continue;
    const { driver, pool, device, shareID } = result;
    const reports = (status?.devices ?? []).filter(
      (each) => each.driver === driver && each.pool === pool && each.device === device,
    );
    const { conditions = [] } = reports.find((each) => each.shareID === shareID) ?? reports[0] ?? {};
    const isTrue = (type: string): boolean => conditions.some((each) => each.type === type && each.status === "True");
    const failure = result.bindingFailureConditions?.find(isTrue);
    if (failure) return { hasFailed: true, cause: `device ${pool}/${device} reports ${failure}`, sinceMs };
    const awaited = result.bindingConditions.find((type) => !isTrue(type));
    if (awaited) delay ??= { hasFailed: false, cause: `device ${pool}/${device} to report ${awaited}`, sinceMs };
  }
  return delay;
}
