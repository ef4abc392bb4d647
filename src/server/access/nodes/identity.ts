import type { Stored } from "../../../api/object.ts";
import { nodes } from "../../../api/resources.ts";
import type { LatestState } from "../../extension.ts";
import type { User } from "../../request.ts";
import type { Subject } from "../certificates.ts";

const NODES = "system:nodes";
const NAME_PREFIX = "system:node:";
const UID_PREFIX = "berth:node-uid:";

/** The uid ties the certificate to one Node, so deleting that Node withdraws it for good. */
export function subjectOfNode({ metadata: { name, uid } }: Stored): Subject {
  return { commonName: NAME_PREFIX + name, organizations: [NODES, UID_PREFIX + uid] };
}

/** The node that a user is, under Kubernetes' naming. */
export function nodeNameOf({ name, groups }: User): string | undefined {
  return (name.startsWith(NAME_PREFIX) && groups.includes(NODES) && name.slice(NAME_PREFIX.length)) || undefined;
}

export function isRemovedNode(state: LatestState, user: User): boolean {
  const name = nodeNameOf(user);
  if (name === undefined) return false;
  const tie = user.groups.find((group) => group.startsWith(UID_PREFIX));
  return tie !== undefined && tie !== `${UID_PREFIX}${state.get(nodes, { name })?.metadata.uid}`;
}
