import { messageOf } from "../../api/errors.ts";
import { keyOf, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import {
  type AnyClaim,
  claimEntriesOf,
  claimKeysOf,
  claimNameOf,
  isClaimOf,
  POD_CLAIM_NAME_ANNOTATION,
} from "../../api/pod-claims.ts";
import { isActive } from "../../api/pod-phase.ts";
import { pods } from "../../api/resources.ts";
import type { Pod, PodResourceClaim, PodResourceClaimStatus } from "../../api/types/core-v1.ts";
import { EventRecorder } from "../../client/events.ts";
import type { Runtime } from "../../client/runtime.ts";
import { AlreadyReported } from "../../client/work-queue.ts";
import { allOf, reconcileEach } from "../shared/controller.ts";
import { byControllerUid, keyBeside } from "../shared/indexes.ts";
import { controllerKey } from "../shared/ownership.ts";
import { isNamespaceTerminating } from "../shared/writes.ts";
import type { Generation } from "./generation.ts";
import { byTemplateKey } from "./indexes.ts";

const FAILED = "FailedResourceClaimCreation";
/** With two dashes and the server's five random letters, a name is as long as a label value may be. */
const ROOM_FOR_NAMES = 56;

function namePrefix(pod: string, entry: string): string {
  const tail = entry.slice(0, Math.max(ROOM_FOR_NAMES / 2, ROOM_FOR_NAMES - pod.length));
  return `${pod.slice(0, ROOM_FOR_NAMES - tail.length).replace(/\.$/, "")}-${tail}-`;
}

/** Makes a claim for each entry of a pod that names a template, and records it in the pod's status. */
export function startClaimCreation(runtime: Runtime, { claims, templates }: Generation): void {
  const { cluster, informers } = runtime;
  const recorder = new EventRecorder(runtime, "resource-claim-controller");
  const [knownPods, knownClaims, knownTemplates] = [informers.of(pods), informers.of(claims), informers.of(templates)];

  function lacksClaim(pod: Pod, entry: PodResourceClaim): boolean {
    if (entry.resourceClaimTemplateName === undefined) return false;
    const name = claimNameOf(pod, entry);
    if (name === null) return false;
    const claim = name === undefined ? undefined : knownClaims.get(keyBeside(pod, name));
    return claim === undefined || !isClaimOf(pod, entry, claim);
  }

  /** One that was made, but not recorded before a crash or a failed write. */
  function unrecordedClaim(pod: Stored<Pod>, entry: PodResourceClaim): Stored<AnyClaim> | undefined {
    const owned = knownClaims.index(byControllerUid).get(pod.metadata.uid).values();
    return [...owned].find(
      ({ metadata }) =>
        metadata.namespace === pod.metadata.namespace &&
        metadata.annotations?.[POD_CLAIM_NAME_ANNOTATION] === entry.name,
    );
  }

  async function createClaim(
    pod: Stored<Pod>,
    { name, resourceClaimTemplateName = "" }: PodResourceClaim,
  ): Promise<Stored<AnyClaim> | undefined> {
    const warn = (why: string): void => recorder.warning(pods, pod, FAILED, `PodResourceClaim ${name}: ${why}`);
    const template = knownTemplates.get(keyBeside(pod, resourceClaimTemplateName));
    if (!template) {
      warn(`resource claim template "${resourceClaimTemplateName}" not found`);
      return undefined;
    }
    const { labels, annotations } = template.spec.metadata ?? {};
    const metadata = {
      namespace: pod.metadata.namespace,
      generateName: namePrefix(pod.metadata.name, name),
      labels,
      annotations: { ...annotations, [POD_CLAIM_NAME_ANNOTATION]: name },
      ownerReferences: [controlledBy(pods, pod)],
    };
    try {
      // A generation's templates hold specs of its own claims.
      return await cluster.create(claims, { metadata, spec: template.spec.spec } as AnyClaim, { hasStoredSpec: true });
    } catch (error) {
      if (isNamespaceTerminating(error)) return undefined;
      warn(messageOf(error));
      throw new AlreadyReported(messageOf(error), { cause: error });
    }
  }

  async function reconcile(pod: Stored<Pod>): Promise<undefined> {
    const lacking = claimEntriesOf(pod.spec).filter((entry) => lacksClaim(pod, entry));
    const made = await allOf(
      lacking.map(async (entry): Promise<PodResourceClaimStatus[]> => {
        const claim = unrecordedClaim(pod, entry) ?? (await createClaim(pod, entry));
        return claim ? [{ name: entry.name, resourceClaimName: claim.metadata.name }] : [];
      }),
    );
    const resourceClaimStatuses = made.flat();
    if (resourceClaimStatuses.length === 0) return;
    const body = { metadata: { uid: pod.metadata.uid }, status: { resourceClaimStatuses } };
    await cluster.patch(pods, pod.metadata, { type: "strategic", body }, { subresource: "status" });
  }

  const queue = reconcileEach(runtime, {
    name: "claims of pod",
    resource: pods,
    reads: [claims, templates],
    concerns: (pod) =>
      pod.spec.resourceClaims !== undefined &&
      isActive(pod) &&
      claimEntriesOf(pod.spec).some((entry) => lacksClaim(pod, entry)),
    reconcile,
  });
  knownTemplates.subscribe((template, old) => {
    if (template && !old)
      for (const key of knownPods.index(byTemplateKey).get(keyOf(template.metadata)).keys()) queue.add(key);
  });
  knownClaims.subscribe((claim, old) => {
    const owner = old ? undefined : controllerKey(claim, pods);
    if (owner !== undefined) queue.add(owner);
    if (!old || (claim && byControllerUid(claim) === byControllerUid(old))) return;
    for (const key of knownPods.index(claimKeysOf).get(keyOf(old.metadata)).keys()) queue.add(key);
  });
}
