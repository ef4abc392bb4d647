import {
  MASTER_ADDRESS_ANNOTATION,
  MASTER_PORT_ANNOTATION,
  RENDEZVOUS_CONDITION,
  RENDEZVOUS_LABEL,
} from "../api/berth/names.ts";
import { ignoreNotFound } from "../api/errors.ts";
import { controllerOf, type Stored } from "../api/object.ts";
import { isActive } from "../api/pod-phase.ts";
import { pods } from "../api/resources.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { COMPLETION_INDEX } from "../api/well-known.ts";
import type { Runtime } from "../client/runtime.ts";
import { WorkQueue } from "../client/work-queue.ts";

type Place = Readonly<Record<typeof MASTER_ADDRESS_ANNOTATION | typeof MASTER_PORT_ANNOTATION, string>>;

export const isFirstMember = ({ metadata }: Pod): boolean => metadata.annotations?.[COMPLETION_INDEX] === "0";
export const awaitsRendezvous = ({ metadata }: Pod): boolean =>
  metadata.labels?.[RENDEZVOUS_LABEL] !== undefined && metadata.annotations?.[MASTER_PORT_ANNOTATION] === undefined;

function gangOf(pod: Stored<Pod>): string | undefined {
  const { labels, namespace } = pod.metadata;
  return labels?.[RENDEZVOUS_LABEL] === undefined ? undefined : `${namespace}/${controllerOf(pod)?.uid}`;
}

const placeOf = (address: string | undefined, port: string | undefined): Place | undefined =>
  address && port ? { [MASTER_ADDRESS_ANNOTATION]: address, [MASTER_PORT_ANNOTATION]: port } : undefined;

const toldPlace = ({ metadata: { annotations } }: Pod): Place | undefined =>
  placeOf(annotations?.[MASTER_ADDRESS_ANNOTATION], annotations?.[MASTER_PORT_ANNOTATION]);

/** A member that is replaced goes where the others already are. */
function meetingPlace(members: readonly Pod[]): Place | undefined {
  const first = members.find((pod) => isFirstMember(pod) && (isActive(pod) || pod.status?.phase === "Succeeded"));
  const { hostIP, conditions } = first?.status ?? {};
  const told = members.filter((pod) => pod === first || isActive(pod)).map(toldPlace);
  const offer = conditions?.find(({ type }) => type === RENDEZVOUS_CONDITION)?.message;
  return told.find((place) => place && place[MASTER_ADDRESS_ANNOTATION] === hostIP) ?? placeOf(hostIP, offer);
}

/** Only the first member's node knows a free port, and no node may read another's pods, so this passes the word. */
export function startRendezvous(runtime: Runtime): void {
  const mirror = runtime.informers.of(pods);
  const gangs = mirror.index(gangOf);
  const queue = new WorkQueue(runtime, {
    name: "rendezvous",
    after: [mirror.synced],
    async reconcile(gang) {
      const members = [...gangs.get(gang).values()];
      const annotations = meetingPlace(members);
      const untold = annotations ? members.filter((pod) => isActive(pod) && !toldPlace(pod)) : [];
      const tell = ({ metadata }: Stored<Pod>): Promise<unknown> =>
        runtime.cluster
          .patch(pods, metadata, { type: "merge", body: { metadata: { uid: metadata.uid, annotations } } })
          .catch(ignoreNotFound);
      await Promise.all(untold.map(tell));
    },
  });
  mirror.subscribe((pod) => {
    const gang = pod && gangOf(pod);
    if (gang) queue.add(gang);
  });
}
