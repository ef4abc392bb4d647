/** resource.k8s.io/v1alpha2: named resources, lowered onto the same devices and claims as today's API. */
import { EXTENDED_RESOURCE_ANNOTATION } from "../../api/berth/names.ts";
import { stringifyJson } from "../../api/codec/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type {
  AllocationResult,
  ResourceClaim,
  ResourceClaimParameters,
  ResourceClaimSpec,
  ResourceClass,
  ResourceClassParameters,
  ResourceClassParametersReference,
  ResourceSlice,
} from "../../api/types/resource-v1alpha2.ts";
import type { Catalog } from "../template.ts";
import { type Allocation, type Alternative, type Backing, claimModelOf, type Given, NO_REQUESTS } from "./claim.ts";
import { deviceId, type SliceModel, type Traits } from "./device.ts";
import { interner } from "../../api/memo.ts";
import type { ClaimMeaning } from "./reading.ts";
import { evaluatorOf, type Selectors } from "./selectors.ts";

const GROUP = "resource.k8s.io";
const NONE = new Map<string, never>();

export interface OldCatalogs {
  readonly classes: Catalog<ResourceClass>;
  claimParameters(namespace: string): Iterable<ResourceClaimParameters>;
  classParameters(namespace: string | undefined): Iterable<ResourceClassParameters>;
}

export function sliceReader({ compileNamedResourcesSelector }: Selectors): (slice: ResourceSlice) => SliceModel {
  const evaluate = evaluatorOf(compileNamedResourcesSelector);
  const intern = interner<Traits>(16_384);
  return ({ driverName: driver, nodeName: node = "", namedResources }) => ({
    poolId: `${driver}/${node}`,
    generation: 0,
    node,
    devices: (namedResources?.instances ?? []).map((instance) => ({
      id: deviceId(driver, node, instance.name),
      pool: node,
      name: instance.name,
      node,
      traits: intern(stringifyJson([driver, instance.attributes ?? []]), () => ({
        driver,
        attributeOf: () => undefined,
        capacities: NONE,
        isShared: false,
        neighbourhood: undefined,
        evaluate: (expression) => evaluate(expression, instance),
      })),
    })),
  });
}

type Parameters = KubeObject & { readonly generatedFrom?: ResourceClassParametersReference };

/** The in-tree object that a reference names, or that a driver has generated from the object that it names. */
function parametersFor<P extends Parameters>(
  reference: ResourceClassParametersReference,
  kind: string,
  candidates: Iterable<P>,
): P | string {
  const { apiGroup = "", name } = reference;
  const isInTree = apiGroup === GROUP && reference.kind === kind;
  const [found, other] = [...candidates].filter(({ metadata, generatedFrom: source }) =>
    isInTree
      ? metadata.name === name
      : source?.name === name && source.kind === reference.kind && (source.apiGroup ?? "") === apiGroup,
  );
  if (isInTree) return found ?? `${kind} "${name}" does not exist`;
  const origin = `generated from ${reference.kind} "${name}"`;
  if (other) return `${kind} "${found?.metadata.name}" and "${other.metadata.name}" are both ${origin}`;
  return found ?? `no ${kind} has been ${origin}`;
}

interface Resolved {
  readonly ofClass: Omit<ResourceClassParameters, "metadata">;
  readonly ofClaim: Omit<ResourceClaimParameters, "metadata">;
}

function classParametersOf({ parametersRef: ref }: ResourceClass, catalogs: OldCatalogs): Resolved["ofClass"] | string {
  return ref ? parametersFor(ref, "ResourceClassParameters", catalogs.classParameters(ref.namespace)) : {};
}

function resolve(
  namespace: string,
  spec: ResourceClaimSpec,
  owner: ResourceClass,
  catalogs: OldCatalogs,
): Resolved | string {
  const ofClass = classParametersOf(owner, catalogs);
  const ofClaim = spec.parametersRef
    ? parametersFor(spec.parametersRef, "ResourceClaimParameters", catalogs.claimParameters(namespace))
    : { shareable: true, driverRequests: [{ driverName: owner.driverName, requests: [{}] }] };
  if (typeof ofClass === "string") return ofClass;
  return typeof ofClaim === "string" ? ofClaim : { ofClass, ofClaim };
}

function alternativeOf(owner: ResourceClass, { filters = [] }: Resolved["ofClass"], driver: string): Alternative {
  const own = filters.filter(({ driverName }) => driverName === driver);
  const classSelectors = own.flatMap(({ namedResources }) => namedResources?.selector ?? []);
  return { name: "", className: owner.metadata.name ?? "", driver, classSelectors, selectors: [], count: 1 };
}

const requestName = (driver: string, index: number): string => `${driver}[${index}]`;

/** Returns why it cannot be read, if it cannot. */
export function meaningOf(namespace: string, spec: ResourceClaimSpec, catalogs: OldCatalogs): ClaimMeaning | string {
  const owner = catalogs.classes.get(spec.resourceClassName);
  if (owner === undefined) return `ResourceClass "${spec.resourceClassName}" does not exist`;
  const cause = `outside the suitableNodes of ResourceClass ${spec.resourceClassName}`;
  const rule = owner.suitableNodes && { selector: owner.suitableNodes, cause };
  const delegation = { driver: owner.driverName, isImmediate: spec.allocationMode === "Immediate" };
  if (!owner.structuredParameters) return { claim: NO_REQUESTS, rule, delegation };
  const resolved = resolve(namespace, spec, owner, catalogs);
  if (typeof resolved === "string") return resolved;
  const requests = (resolved.ofClaim.driverRequests ?? []).flatMap(({ driverName = "", requests: own = [] }) =>
    own.map(({ namedResources }, index) => {
      const name = requestName(driverName, index);
      const selectors = namedResources ? [namedResources.selector] : [];
      return { name, alternatives: [{ ...alternativeOf(owner, resolved.ofClass, driverName), name, selectors }] };
    }),
  );
  return { claim: claimModelOf({ requests, constraints: [], errorScope: "node" }), rule };
}

export function allocationOf({ status }: ResourceClaim): Allocation | undefined {
  if (status?.allocation === undefined) return undefined;
  const { resourceHandles = [], availableOnNodes } = status.allocation;
  const picks = resourceHandles.flatMap(({ driverName = status.driverName ?? "", structuredData }) =>
    (structuredData?.results ?? []).map(({ namedResources }, index) => ({
      request: requestName(driverName, index),
      deviceId: deviceId(driverName, structuredData?.nodeName ?? "", namedResources?.name ?? ""),
    })),
  );
  // The handle names the node itself, whatever its hostname label says.
  const node = resourceHandles.find(({ structuredData }) => structuredData?.nodeName)?.structuredData?.nodeName;
  const matchFields = [{ key: "metadata.name", operator: "In", values: [node ?? ""] }];
  return { picks, nodeSelector: node ? { nodeSelectorTerms: [{ matchFields }] } : availableOnNodes };
}

/** Undefined if its class or parameters have gone since the devices were chosen. */
export function allocatedStatusOf(
  { metadata, spec }: ResourceClaim,
  given: readonly Given[],
  node: string,
  catalogs: OldCatalogs,
): { readonly driverName: string; readonly allocation: AllocationResult } | undefined {
  const owner = catalogs.classes.get(spec.resourceClassName);
  const resolved = owner && resolve(metadata.namespace ?? "", spec, owner, catalogs);
  if (owner === undefined || typeof resolved !== "object") return undefined;
  const { ofClass, ofClaim } = resolved;
  const resourceHandles = (ofClaim.driverRequests ?? []).map(
    ({ driverName = "", vendorParameters, requests = [] }) => ({
      driverName,
      structuredData: {
        vendorClassParameters: ofClass.vendorParameters?.find((each) => each.driverName === driverName)?.parameters,
        vendorClaimParameters: vendorParameters,
        nodeName: node,
        results: requests.map((request, index) => ({
          vendorRequestParameters: request.vendorParameters,
          namedResources: {
            name: given.find((each) => each.request === requestName(driverName, index))?.device.name ?? "",
          },
        })),
      },
    }),
  );
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }];
  const availableOnNodes = { nodeSelectorTerms: [{ matchExpressions }] };
  return {
    driverName: owner.driverName,
    allocation: { resourceHandles, availableOnNodes, shareable: ofClaim.shareable },
  };
}

/** This generation has no field for it, and no claim that a kubelet would read, so it serves Berth's own nodes alone. */
export function backingsOf(catalogs: OldCatalogs): Map<string, Backing> {
  const backings = new Map<string, Backing>();
  for (const owner of catalogs.classes.values()) {
    const resource = owner.metadata.annotations?.[EXTENDED_RESOURCE_ANNOTATION];
    const parameters = resource && owner.structuredParameters ? classParametersOf(owner, catalogs) : "";
    if (resource && typeof parameters !== "string")
      backings.set(resource, { alternative: alternativeOf(owner, parameters, owner.driverName), isClaimable: false });
  }
  return backings;
}
