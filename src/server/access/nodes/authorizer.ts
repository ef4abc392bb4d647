import { lazy } from "../../../api/lazy.ts";
import type { Stored } from "../../../api/object.ts";
import { pods, resourceSlices } from "../../../api/resources.ts";
import type { ResourceSlice } from "../../../api/types/resource-v1.ts";
import type { Pod } from "../../../api/types/core-v1.ts";
import type { LatestState } from "../../extension.ts";
import type { Access, User } from "../../request.ts";
import { RbacAuthorizer } from "../rbac/authorizer.ts";
import { isRemovedNode, nodeNameOf } from "./identity.ts";
import { NAMES_USED_BY } from "./references.ts";

export const LEASE_NAMESPACE = "kube-node-lease";

type ResourceAccess = Exclude<Access, { path: string }>;

/**
 * Adds to the roles what a node may do by being one. A request names no object when it creates one, and does not
 * say what it changes, so `nodeRestriction` checks those.
 */
export class NodeAuthorizer extends RbacAuthorizer {
  private readonly objects: LatestState;
  /** By node, then by uid. A server that no machine has joined never builds it. */
  private readonly bound = lazy(() => {
    const byNode = new Map<string, Map<string, Stored<Pod>>>();
    this.objects.observe(pods, (pod, old) => {
      const before = byNode.get(old?.spec.nodeName ?? "");
      if (old && before?.delete(old.metadata.uid) && before.size === 0) byNode.delete(old.spec.nodeName ?? "");
      const node = pod?.spec.nodeName;
      if (node) byNode.set(node, (byNode.get(node) ?? new Map()).set(pod.metadata.uid, pod));
    });
    return byNode;
  });

  constructor(state: LatestState) {
    super(state);
    this.objects = state;
  }

  override allows(user: User, access: Access): boolean {
    const node = nodeNameOf(user);
    if (node === undefined) return super.allows(user, access);
    if (isRemovedNode(this.objects, user)) return false;
    return (!("path" in access) && this.allowsNode(node, access)) || super.allows(user, access);
  }

  private allowsNode(node: string, access: ResourceAccess): boolean {
    const { verb, group, resource, subresource, namespace, name, selectedNode } = access;
    const is = (verbs: string): boolean => verbs.split(" ").includes(verb);
    const isPodOwn = (): boolean => {
      const pod = this.objects.get(pods, { namespace, name });
      // A node must be able to learn that a pod of its own has gone.
      return pod === undefined ? name !== "" : pod.spec.nodeName === node;
    };
    const target = `${group}/${resource}${subresource && `/${subresource}`}`;
    switch (target) {
      case "/nodes":
      case "/nodes/status":
        return is("get list watch update patch") && name === node;
      case "coordination.k8s.io/leases":
        return namespace === LEASE_NAMESPACE && (is("create") || (is("get update patch") && name === node));
      case "/pods":
        return is("list watch") ? selectedNode === node : is("get delete") && isPodOwn();
      case "/pods/status":
        return is("get update patch") && isPodOwn();
      case "/events":
        return is("create patch");
      case "resource.k8s.io/resourceslices":
        if (is("list watch deletecollection")) return selectedNode === node;
        return is("create") || (is("get update patch delete") && this.isSliceOwn(node, name));
      case "node.k8s.io/runtimeclasses":
      case "resource.k8s.io/deviceclasses":
      case "resource.k8s.io/resourceclasses":
        return is("get list watch");
      case "/serviceaccounts/token":
        return is("create") && this.hasPod(node, namespace, ({ spec }) => spec.serviceAccountName === name);
      default: {
        // No watches, which would outlast the pod that earned them.
        const namesUsedBy = NAMES_USED_BY.get(target);
        return is("get") && !!namesUsedBy && this.hasPod(node, namespace, (pod) => namesUsedBy(pod).includes(name));
      }
    }
  }

  private isSliceOwn(node: string, name: string): boolean {
    const slice = this.objects.get(resourceSlices, { name });
    return slice === undefined || nodeOfSlice(slice) === node;
  }

  private hasPod(node: string, namespace: string, matches: (pod: Pod) => boolean): boolean {
    for (const pod of this.bound().get(node)?.values() ?? [])
      if (pod.metadata.namespace === namespace && matches(pod)) return true;
    return false;
  }
}

/** Kubernetes 1.30 has the name at the top. */
export function nodeOfSlice(slice: Partial<ResourceSlice> & { readonly nodeName?: string }): string | undefined {
  return slice.spec?.nodeName ?? slice.nodeName;
}
