/** Claims as a listing reads them: how many GPUs they ask for, whoever may read the classes. */
import { decodeObject } from "../../api/codec/decode.ts";
import { groupBy } from "../../api/collections.ts";
import { builtIn } from "../../api/facts/index.ts";
import type { JsonObject } from "../../api/json.ts";
import { lazy } from "../../api/lazy.ts";
import { keyOf, type KubeObject } from "../../api/object.ts";
import { type AnyClaim, claimEntriesOf } from "../../api/pod-claims.ts";
import { apiVersionOf, type Resource } from "../../api/resource.ts";
import { resourceClaims, resourceClaimTemplates } from "../../api/resources.ts";
import type { ResourceClaimTemplate } from "../../api/types/resource-v1.ts";
import type * as old from "../../api/types/resource-v1alpha2.ts";
import { gpusIn } from "../amounts.ts";
import type { PodSet } from "../workload.ts";
import { objectAt } from "../wrapped-item.ts";
import { type ClaimModel, NO_REQUESTS } from "./claim.ts";
import type { TemplateClaims } from "./reading.ts";
import { meaningOf } from "./v1-claims.ts";
import { meaningOf as oldMeaningOf, type OldCatalogs } from "./v1alpha2.ts";

export type AnyTemplate = ResourceClaimTemplate | old.ResourceClaimTemplate;

/** In either generation of the API. */
export interface ClaimListing {
  readonly claims?: Iterable<AnyClaim>;
  readonly claimTemplates?: Iterable<AnyTemplate>;
  readonly claimParameters?: Iterable<old.ResourceClaimParameters>;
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

export const byKey = <T extends KubeObject>(objects: Iterable<T> = []): Map<string, T> =>
  new Map(Array.from(objects, (object) => [keyIn(object), object]));

export interface ListedClaims {
  readonly read: TemplateClaims;
  /** Changes if what the claim or template of that key asks for may have. Their specs are immutable. */
  stampOf(key: string): string;
}

export function listedClaims(listing: ClaimListing): ListedClaims {
  const [claims, templates] = [lazy(() => byKey(listing.claims)), lazy(() => byKey(listing.claimTemplates))];
  const parameters = lazy(() => groupBy(listing.claimParameters ?? [], ({ metadata }) => metadata.namespace));
  const catalogs: OldCatalogs = {
    classes: {
      get: (name) => ({ metadata: { name }, driverName: name, structuredParameters: true }),
      values: () => [],
    },
    claimParameters: (namespace) => parameters().get(namespace) ?? [],
    classParameters: () => [],
  };
  function claimOf(namespace: string, spec: AnyClaim["spec"] | undefined): ClaimModel {
    const isOld = spec !== undefined && "resourceClassName" in spec;
    const meaning = isOld ? oldMeaningOf(namespace, spec, catalogs) : spec && meaningOf(spec, ANY_CLASS);
    if (typeof meaning === "object") return meaning.claim;
    // Parameters that only a driver can read count as one device.
    return isOld ? claimOf(namespace, { resourceClassName: spec.resourceClassName }) : NO_REQUESTS;
  }
  const parametersStamp = lazy(() =>
    Array.from(listing.claimParameters ?? [], (each) => each.metadata.resourceVersion).join(),
  );
  return {
    stampOf: (key) => `${claims().get(key)?.metadata.uid} ${templates().get(key)?.metadata.uid} ${parametersStamp()}`,
    read: (namespace, spec, companions) => ({
      rules: [],
      uses: claimEntriesOf(spec).map(
        ({ name, resourceClaimName: shared, resourceClaimTemplateName: template = "" }) => {
          const key = keyOf({ namespace, name: shared ?? template });
          const asked = shared
            ? (companion(companions, resourceClaims, shared) ?? claims().get(key))?.spec
            : (companion(companions, resourceClaimTemplates, template) ?? templates().get(key))?.spec.spec;
          return { name, id: shared && key, claim: claimOf(namespace, asked) };
        },
      ),
    }),
  };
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
