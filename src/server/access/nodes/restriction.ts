import { ACCOUNTS_ANNOTATION, HOST_KEY } from "../../../api/berth/names.ts";
import { forbidden } from "../../../api/errors.ts";
import { getOwn, jsonEqual } from "../../../api/json.ts";
import { isDownTaint, isMachineFact, selfLabelFault } from "../../../api/node-labels.ts";
import type { KubeObject } from "../../../api/object.ts";
import type { Resource } from "../../../api/resource.ts";
import { events, leases, nodes, pods, resourceSlices, serviceAccounts } from "../../../api/resources.ts";
import type { TokenRequest } from "../../../api/types/authentication-v1.ts";
import type { Event, Node, Pod } from "../../../api/types/core-v1.ts";
import type { ResourceSlice } from "../../../api/types/resource-v1.ts";
import { type AdmissionPlugin, type Attempt, definePlugin, type Extension } from "../../extension.ts";
import { nodeOfSlice } from "./authorizer.ts";
import { nodeNameOf } from "./identity.ts";

/** Says what the node may not do, if this is such a thing. */
type Rule<T extends KubeObject> = (node: string, attempt: Attempt<T>) => string | false | undefined;

function restrict<T extends KubeObject>(resource: Resource, rule: Rule<T>): AdmissionPlugin {
  return definePlugin<T>({
    resources: [resource as Resource<T>],
    // First in the chain, so that it judges what the node sent rather than what other plugins add.
    mutate(attempt) {
      const { user, kind, name } = attempt.request;
      const node = nodeNameOf(user);
      const fault = node && rule(node, attempt);
      if (fault) throw forbidden(kind.resource, name, `node ${JSON.stringify(node)} ${fault}`);
    },
  });
}

function changedKeys(a: Record<string, string> = {}, b: Record<string, string> = {}): string[] {
  return Object.keys({ ...a, ...b }).filter((key) => getOwn(a, key) !== getOwn(b, key));
}

function changesLifetime({ metadata: now }: KubeObject, { metadata: before }: KubeObject): boolean {
  return !jsonEqual([now.ownerReferences, now.finalizers], [before.ownerReferences, before.finalizers]);
}

/** Labels and taints decide whose work a node gets, so after it has joined they are the administrator's. */
const onNode: Rule<Node> = (node, { object, old }) => {
  if (!object || old?.metadata.name !== node) return "can only update its own Node";
  const { labels, annotations } = object.metadata;
  const isOwnToSet = (key: string): boolean =>
    isMachineFact(key) && !selfLabelFault(node, key, getOwn(labels, key) ?? "");
  const label = changedKeys(labels, old.metadata.labels).find((key) => !isOwnToSet(key));
  if (label) return `is not allowed to modify the label ${label}`;
  const annotation = changedKeys(annotations, old.metadata.annotations).find((key) => key !== ACCOUNTS_ANNOTATION);
  if (annotation) return `is not allowed to modify the annotation ${annotation}`;
  if (changesLifetime(object, old)) return "is not allowed to modify its owners or finalizers";
  const settled = ({ spec }: Node): object => {
    const taints = (spec?.taints ?? []).filter((taint) => taint.key !== HOST_KEY && !isDownTaint(taint));
    return { ...spec, taints };
  };
  return !jsonEqual(settled(object), settled(old)) && "is not allowed to modify its taints or the rest of its spec";
};

const onPod: Rule<Pod> = (node, { object, old, request }) => {
  if (old?.spec.nodeName !== node) return "can only act on pods that are bound to it";
  if (!object) return undefined;
  if (request.subresource !== "status") return "can only update the status of its pods";
  // These name the submitter, the Services that the pod serves and the claims that the node may read.
  const guarded = ({ metadata, status }: Pod): unknown[] => [
    metadata.labels,
    metadata.annotations,
    status?.resourceClaimStatuses,
    status?.extendedResourceClaimStatus,
  ];
  const isChanged = !jsonEqual(guarded(object), guarded(old)) || changesLifetime(object, old);
  return isChanged && "cannot update a pod's metadata or claims through its status";
};

const onLease: Rule<KubeObject> = (node, { object, old }) =>
  (object ?? old)?.metadata.name !== node && "can only access the lease of its own name";

/** A newer generation of a pool hides the older one, so the pool must be the node's too. */
const onSlice: Rule<ResourceSlice> = (node, { object, old }) =>
  [object, old].some((slice) => slice && (nodeOfSlice(slice) !== node || (slice.spec?.pool.name ?? node) !== node)) &&
  "can only write ResourceSlices whose node and pool have its name";

/** Keeps each node's writes to its own objects, and to the parts of them that are its to report. */
export const nodeRestriction: Extension = ({ state }) => {
  const isBound = (node: string, namespace: string | undefined, name = ""): boolean =>
    state.get(pods, { namespace, name })?.spec.nodeName === node;

  const onEvent: Rule<Event> = (node, { object, old }) => {
    const isOwn = ({ involvedObject: { kind, namespace, name } = {} }: Partial<Event>): boolean =>
      kind === nodes.kind ? name === node : kind === pods.kind && isBound(node, namespace, name);
    return [object, old].some((event) => event && !isOwn(event)) && "can only record events about itself and its pods";
  };

  const onToken: Rule<TokenRequest> = (node, { object, request }) => {
    const { boundObjectRef: tie, audiences = [] } = object?.spec ?? {};
    const pod =
      tie?.kind === pods.kind ? state.get(pods, { namespace: request.namespace, name: tie.name ?? "" }) : undefined;
    if (pod?.spec.nodeName !== node) return "can only request tokens that are bound to its own pods";
    const asked = (pod.spec.volumes ?? []).flatMap(({ projected }) =>
      (projected?.sources ?? []).flatMap(({ serviceAccountToken: token }) => (token ? (token.audience ?? "") : [])),
    );
    const isAsked = asked.length > 0 && audiences.every((audience) => asked.includes(audience));
    return !isAsked && "can only request the tokens that a pod mounts";
  };

  return {
    admission: [
      restrict(nodes, onNode),
      restrict(pods, onPod),
      restrict(leases, onLease),
      restrict(resourceSlices, onSlice),
      restrict(events, onEvent),
      restrict(serviceAccounts, onToken),
    ],
  };
};
