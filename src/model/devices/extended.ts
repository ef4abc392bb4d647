/** The claim that tells a kubelet which devices a pod's extended resources stand for. */
import { isSidecar } from "../../api/containers.ts";
import { getOwn } from "../../api/json.ts";
import { wholeValue } from "../../api/quantity.ts";
import type { Container, ContainerExtendedResourceRequest, PodSpec } from "../../api/types/core-v1.ts";
import type { DeviceRequest } from "../../api/types/resource-v1.ts";
import type { Pick } from "./claim.ts";

export const EXTENDED_CLAIM_ANNOTATION = "resource.kubernetes.io/extended-resource-claim";

export interface ExtendedClaim {
  readonly requests: readonly DeviceRequest[];
  /** The same devices, under the names of those requests. */
  readonly picks: readonly Pick[];
  readonly mappings: readonly ContainerExtendedResourceRequest[];
}

const amountIn = ({ resources }: Container, name: string): number =>
  wholeValue(getOwn(resources?.requests, name) ?? getOwn(resources?.limits, name) ?? "0");

interface Group {
  readonly position: number;
  readonly count: number;
  readonly users: string[];
}

/**
 * A container can name only one request for a resource. So an init container borrows the smallest that is enough from
 * a container that starts after it; and if there is none, all the containers share all the pod's devices.
 */
function groupsFor(spec: PodSpec, resource: string, total: number): Group[] {
  const inits = spec.initContainers ?? [];
  const askers = [...inits, ...spec.containers]
    .map((container, position) => ({
      position,
      count: amountIn(container, resource),
      users: [container.name],
      isLasting: position >= inits.length || isSidecar(container),
    }))
    .filter(({ count }) => count > 0);
  const shared = [{ position: askers[0]?.position ?? 0, count: total, users: askers.flatMap(({ users }) => users) }];
  const groups = askers.filter(({ isLasting }) => isLasting);
  const smallestFirst = groups.toSorted((a, b) => a.count - b.count);
  for (const { position, count, users } of askers.filter(({ isLasting }) => !isLasting)) {
    const lender = smallestFirst.find((group) => group.position > position && group.count >= count);
    if (lender === undefined) return shared;
    lender.users.push(...users);
  }
  return groups.reduce((sum, { count }) => sum + count, 0) === total ? groups : shared;
}

/** Each pick's request is the name of a resource. */
export function extendedClaimOf(
  spec: PodSpec,
  counted: readonly Pick[],
  classOf: (resource: string) => string,
): ExtendedClaim {
  const requests: DeviceRequest[] = [];
  const picks: Pick[] = [];
  const mappings: ContainerExtendedResourceRequest[] = [];
  for (const [number, resourceName] of [...new Set(counted.map(({ request }) => request))].entries()) {
    const left = counted.filter(({ request }) => request === resourceName);
    for (const { position, count, users } of groupsFor(spec, resourceName, left.length)) {
      const requestName = `container-${position}-request-${number}`;
      requests.push({ name: requestName, exactly: { deviceClassName: classOf(resourceName), count } });
      picks.push(...left.splice(0, count).map((pick) => ({ ...pick, request: requestName })));
      mappings.push(...users.map((containerName) => ({ containerName, resourceName, requestName })));
    }
  }
  return { requests, picks, mappings };
}
