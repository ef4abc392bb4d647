/** The claim that tells a kubelet which devices a pod's extended resources stand for. */
import { getOwn } from "../../api/json.ts";
import { isSidecar } from "../../api/pod-resources.ts";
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

/** Each pick's request is the name of a resource. An init container borrows the devices of those that run after it. */
export function extendedClaimOf(
  spec: PodSpec,
  counted: readonly Pick[],
  classOf: (resource: string) => string,
): ExtendedClaim {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const isLasting = (container: Container): boolean => spec.containers.includes(container) || isSidecar(container);
  const requests: DeviceRequest[] = [];
  const picks: Pick[] = [];
  const mappings: ContainerExtendedResourceRequest[] = [];
  for (const [number, resourceName] of [...new Set(counted.map(({ request }) => request))].entries()) {
    const left = counted.filter(({ request }) => request === resourceName);
    const made: { readonly name: string; readonly count: number; readonly position: number }[] = [];
    const byNeed = [...containers.entries()].sort(([, a], [, b]) => Number(isLasting(b)) - Number(isLasting(a)));
    for (const [position, container] of byNeed) {
      let lacking = amountIn(container, resourceName);
      const lenders = isLasting(container) ? [] : made.filter((request) => request.position > position);
      const use = (requestName: string): unknown =>
        mappings.push({ containerName: container.name, resourceName, requestName });
      for (const { name, count } of lenders) if (lacking > 0 && use(name)) lacking -= count;
      const own = left.splice(0, Math.max(lacking, 0));
      if (own.length === 0) continue;
      const name = `container-${position}-request-${number}`;
      use(name);
      made.push({ name, count: own.length, position: isLasting(container) ? position : Infinity });
      requests.push({ name, exactly: { deviceClassName: classOf(resourceName), count: own.length } });
      picks.push(...own.map((pick) => ({ ...pick, request: name })));
    }
  }
  return { requests, picks, mappings };
}
