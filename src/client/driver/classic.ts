/** The driver's side of `resource.k8s.io/v1alpha2`, for classes without structured parameters. */
import { ignoreNotFound } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { V1ALPHA2_LIMITS } from "../../api/kinds/resource/limits.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { claimEntriesOf, claimNameOf, isClaimOf } from "../../api/pod-claims.ts";
import { pods, podSchedulingContexts, resourceClaimsV1alpha2 as claims, resourceClasses } from "../../api/resources.ts";
import type { NodeSelector, Pod } from "../../api/types/core-v1.ts";
import type {
  AllocationResult,
  PodSchedulingContext,
  ResourceClaim,
  ResourceClass,
} from "../../api/types/resource-v1alpha2.ts";
import { followSignals } from "../signals.ts";
import type { Client } from "../typed/client.ts";
import { type Running, running } from "../typed/mirror.ts";
import type { RequestOptions } from "../typed/options.ts";
import { type Reconcile, type ReconcileResult, trigger } from "../typed/reconciler.ts";

export interface PendingClaim {
  readonly claim: Stored<ResourceClaim>;
  readonly resourceClass: Stored<ResourceClass>;
}

export interface NodeQuestion {
  readonly pod: Stored<Pod>;
  /** The pod's claims that wait for this driver. */
  readonly claims: readonly PendingClaim[];
  readonly nodes: readonly string[];
}

export interface AllocationRequest extends PendingClaim {
  /** Both are absent for a claim whose `allocationMode` is `Immediate`. */
  readonly node?: string;
  readonly pod?: Stored<Pod>;
}

type Soon<T> = T | Promise<T>;

/** What a driver decides. One call is made at a time, and any may be made again for the same claim. */
export interface ClassicDriver {
  readonly name: string;
  /** Those of the nodes on which the claims cannot all be served. */
  unsuitableNodes(question: NodeQuestion): Soon<readonly string[]>;
  /** Gives nothing if there is no room now. */
  allocate(request: AllocationRequest): Soon<AllocationResult | undefined>;
  deallocate?(claim: Stored<ResourceClaim>): Soon<void>;
}

/** Room can appear without any object changing. */
const RECHECK: ReconcileResult = { requeueAfter: "30s" };

const finalizerOf = ({ name }: ClassicDriver): string => `${name}/deletion-protection`;

/** The `availableOnNodes` of a device that one node has. */
export function onNode(node: string): NodeSelector {
  return { nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] }] };
}

async function asPending(
  client: Client,
  driver: ClassicDriver,
  claim: Stored<ResourceClaim>,
): Promise<PendingClaim | undefined> {
  if (claim.status?.allocation || claim.metadata.deletionTimestamp) return undefined;
  const resourceClass = await client.get(resourceClasses, claim.spec.resourceClassName).catch(ignoreNotFound);
  return resourceClass?.driverName === driver.name && !resourceClass.structuredParameters
    ? { claim, resourceClass }
    : undefined;
}

/** The finalizer comes first, so that whatever the driver sets aside is given back even if the last write is lost. */
async function allocate(client: Client, driver: ClassicDriver, request: AllocationRequest): Promise<boolean> {
  let { claim } = request;
  const { finalizers = [] } = claim.metadata;
  if (!finalizers.includes(finalizerOf(driver)))
    claim = await client.update(claims, {
      ...claim,
      metadata: { ...claim.metadata, finalizers: [...finalizers, finalizerOf(driver)] },
    });
  const allocation = await driver.allocate({ ...request, claim });
  if (!allocation) return false;
  const reservedFor = request.pod && [
    { resource: pods.plural, name: request.pod.metadata.name, uid: request.pod.metadata.uid },
  ];
  await client.updateStatus(claims, { ...claim, status: { driverName: driver.name, allocation, reservedFor } });
  return true;
}

/** Frees a claim that is no longer wanted, or allocates one that waits for no pod. Returns when to look again. */
export async function tendClaim(
  client: Client,
  driver: ClassicDriver,
  claim: Stored<ResourceClaim>,
): Promise<ReconcileResult> {
  const { metadata, spec, status } = claim;
  if (metadata.deletionTimestamp || status?.deallocationRequested) {
    const isOurs = status?.driverName === driver.name || metadata.finalizers?.includes(finalizerOf(driver));
    if (!isOurs || status?.reservedFor?.length) return undefined;
    await driver.deallocate?.(claim);
    const freed =
      status?.driverName === driver.name ? await client.updateStatus(claims, { ...claim, status: {} }) : claim;
    const finalizers = freed.metadata.finalizers?.filter((name) => name !== finalizerOf(driver));
    await client.update(claims, { ...freed, metadata: { ...freed.metadata, finalizers } });
    return undefined;
  }
  const pending = spec.allocationMode === "Immediate" && (await asPending(client, driver, claim));
  return pending && !(await allocate(client, driver, pending)) ? RECHECK : undefined;
}

/** By the name of the pod's entry. */
async function pendingClaimsOf(
  client: Client,
  driver: ClassicDriver,
  pod: Stored<Pod>,
): Promise<Map<string, PendingClaim>> {
  const found = new Map<string, PendingClaim>();
  for (const entry of claimEntriesOf(pod.spec)) {
    const name = claimNameOf(pod, entry);
    const claim = name && (await client.get(claims, { namespace: pod.metadata.namespace, name }).catch(ignoreNotFound));
    if (!claim || !isClaimOf(pod, entry, claim) || claim.spec.allocationMode === "Immediate") continue;
    const pending = await asPending(client, driver, claim);
    if (pending) found.set(entry.name, pending);
  }
  return found;
}

/** Reports the nodes that do not suit the pod's claims, and allocates them if the selected one does. Returns when to look again. */
export async function answerSchedulingContext(
  client: Client,
  driver: ClassicDriver,
  context: Stored<PodSchedulingContext>,
): Promise<ReconcileResult> {
  const pod = await client.get(pods, context.metadata).catch(ignoreNotFound);
  if (!pod || pod.metadata.deletionTimestamp || context.metadata.deletionTimestamp) return undefined;
  const pending = await pendingClaimsOf(client, driver, pod);
  if (pending.size === 0) return undefined;
  // Two entries may name one claim.
  const distinct = [...new Map([...pending.values()].map((each) => [each.claim.metadata.uid, each])).values()];
  const { selectedNode: node, potentialNodes = [] } = context.spec;
  const nodes = [...new Set(node ? [...potentialNodes, node] : potentialNodes)];
  const unsuitable = new Set(await driver.unsuitableNodes({ pod, claims: distinct, nodes }));
  if (node)
    for (const each of distinct)
      if (!unsuitable.has(node) && !(await allocate(client, driver, { ...each, node, pod }))) unsuitable.add(node);

  // If one must be left out it is not the selected node, which comes last.
  const listed = nodes.filter((name) => unsuitable.has(name)).slice(-V1ALPHA2_LIMITS.podSchedulingNodeListMaxSize);
  const reports = new Map(context.status?.resourceClaims?.map((report) => [report.name, report]));
  for (const name of pending.keys())
    reports.set(name, { name, unsuitableNodes: listed.length > 0 ? listed : undefined });
  const status = { resourceClaims: [...reports.values()] };
  // The scheduler deletes the context once the claims are allocated.
  if (!jsonEqual(status, context.status))
    await client.updateStatus(podSchedulingContexts, { ...context, status }).catch(ignoreNotFound);
  return RECHECK;
}

/** Answers every PodSchedulingContext and tends every claim of the driver's classes, until stopped. */
export async function startClassicDriver(
  client: Client,
  driver: ClassicDriver,
  { signal: stopping }: RequestOptions = {},
): Promise<Running> {
  const controller = followSignals(stopping);
  const { signal } = controller;
  let last: Promise<unknown> = Promise.resolve();
  // In turn and on what is stored: two decisions at once, or one on a stale copy, could give a device away twice.
  function latest<T extends KubeObject>(
    resource: Resource<T>,
    act: (client: Client, driver: ClassicDriver, object: Stored<T>) => Promise<ReconcileResult>,
    mayNeedWork: (object: T) => unknown = () => true,
  ): Reconcile<T> {
    return (request) => {
      if (!request.object || !mayNeedWork(request.object)) return undefined;
      const result = last
        .then(async () => act(client, driver, await client.get(resource, request, { signal })))
        .catch(ignoreNotFound);
      last = result.catch(() => {});
      return result;
    };
  }
  try {
    const [contexts, known] = await Promise.all([
      client.informer(podSchedulingContexts, { signal }),
      client.informer(claims, { signal }),
    ]);
    const immediate = known.index(({ spec, status }) =>
      spec.allocationMode === "Immediate" && !status?.allocation ? spec.resourceClassName : undefined,
    );
    const refused = contexts.index(({ status }) =>
      status?.resourceClaims?.some((report) => report.unsuitableNodes) ? "refused" : undefined,
    );
    const namesIn = (objects: ReadonlyMap<string, Stored>): Stored["metadata"][] =>
      Array.from(objects.values(), ({ metadata }) => metadata);
    // A change is given as its old state and its new, so this sees each claim that is allocated or freed.
    const isHeld = ({ status }: ResourceClaim): boolean => status?.driverName === driver.name;

    await client.reconcile(
      claims,
      latest(
        claims,
        tendClaim,
        ({ metadata, spec, status }) =>
          metadata.deletionTimestamp ||
          status?.deallocationRequested ||
          (spec.allocationMode === "Immediate" && !status?.allocation),
      ),
      {
        signal,
        watches: [
          trigger(resourceClasses, ({ metadata }) => namesIn(immediate.get(metadata.name))),
          trigger(claims, (claim) => (isHeld(claim) ? namesIn(immediate.get(claim.spec.resourceClassName)) : [])),
        ],
      },
    );
    await client.reconcile(podSchedulingContexts, latest(podSchedulingContexts, answerSchedulingContext), {
      signal,
      watches: [
        trigger(claims, (claim) => {
          // Asked to let go, it will be pending again, and the scheduler changes no context to say so.
          if (claim.status?.deallocationRequested) return contexts.list().map(({ metadata }) => metadata);
          return isHeld(claim) && claim.metadata.deletionTimestamp ? namesIn(refused.get("refused")) : [];
        }),
      ],
    });
  } catch (error) {
    controller.abort();
    throw error;
  }
  return running(controller);
}
