/** Claims as a listing reads them: how many GPUs they ask for, whoever may read the classes. */
import { decodeObject } from "../../api/codec/decode.ts";
import { builtIn } from "../../api/facts/index.ts";
import type { JsonObject } from "../../api/json.ts";
import { keyOf, type KubeObject } from "../../api/object.ts";
import { claimEntriesOf } from "../../api/pod-claims.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import { resourceClaims, resourceClaimTemplates } from "../../api/resources.ts";
import type { ResourceClaim, ResourceClaimTemplate } from "../../api/types/resource-v1.ts";
import { gpusIn } from "../amounts.ts";
import type { PodSet } from "../workload.ts";
import { objectAt } from "../wrapped-item.ts";
import { type ClaimModel, NO_REQUESTS } from "./claim.ts";
import type { TemplateClaims } from "./reading.ts";
import { meaningOf } from "./v1-claims.ts";

export interface ClaimListing {
  readonly claims?: readonly ResourceClaim[];
  readonly claimTemplates?: readonly ResourceClaimTemplate[];
}

/** Judges a device class or a driver by its name, such as `mig.nvidia.com`. */
export const namesGpus = (name: string): boolean => /(^|[.-])(v?gpus?|mig|tpu|gaudi|neuron)($|[.-])/.test(name);

const ANY_CLASS = { get: (name: string) => ({ metadata: { name }, spec: {} }), values: () => [] };

/** The object of that name among those that will be created with a workload's pods. */
export function companion<T extends KubeObject>(
  companions: readonly JsonObject[],
  resource: Resource<T>,
  name: string,
): T | undefined {
  const found = companions.find(
    (object) =>
      object["apiVersion"] === apiVersionOf(resource) &&
      object["kind"] === resource.kind &&
      objectAt(object, "metadata")["name"] === name,
  );
  return found && (decodeObject(builtIn(resource).schema, found) as T);
}

export const keyIn = ({ metadata: { namespace, name = "" } }: KubeObject): string => keyOf({ namespace, name });

export const byKey = <T extends KubeObject>(objects: readonly T[] = []): Map<string, T> =>
  new Map(objects.map((object) => [keyIn(object), object]));

export function listedClaims(listing: ClaimListing): TemplateClaims {
  const [claims, templates] = [byKey(listing.claims), byKey(listing.claimTemplates)];
  return (namespace, spec, companions) => ({
    rules: [],
    uses: claimEntriesOf(spec).map(({ name, resourceClaimName: shared, resourceClaimTemplateName: template = "" }) => {
      const key = keyOf({ namespace, name: shared ?? template });
      const asked = shared
        ? (companion(companions, resourceClaims, shared) ?? claims.get(key))?.spec
        : (companion(companions, resourceClaimTemplates, template) ?? templates.get(key))?.spec.spec;
      const meaning = asked && meaningOf(asked, ANY_CLASS);
      return { name, id: shared && key, claim: typeof meaning === "object" ? meaning.claim : NO_REQUESTS };
    }),
  });
}

/** By each request's first choice. A request for all of a node's devices counts as one. */
function gpusClaimedBy({ requests }: ClaimModel): number {
  return requests.reduce((sum, { alternatives: [first] }) => {
    if (first === undefined || first.isAdmin || !namesGpus(first.className)) return sum;
    return sum + (first.count === "all" ? 1 : first.count);
  }, 0);
}

/** Counted and claimed. A claim that pods share counts once, and a partition or a share as one. */
export function gpusOf(podSets: readonly PodSet[]): number {
  let gpus = 0;
  let shared: Set<string> | undefined;
  for (const { shape, count } of podSets) {
    gpus += count * gpusIn(shape.requests);
    for (const { id, claim } of shape.claims) {
      if (id !== undefined && shared?.has(id)) continue;
      if (id !== undefined) (shared ??= new Set()).add(id);
      gpus += (id === undefined ? count : 1) * gpusClaimedBy(claim);
    }
  }
  return gpus;
}
