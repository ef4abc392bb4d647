import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { ENGINE_LABEL, QUEUE_LABEL, SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION } from "../../api/berth/names.ts";
import { itemPathOf } from "../../api/berth/wrapped-items.ts";
import { forbidden, invalid } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { hostReachOf } from "../../api/host-reach.ts";
import { jsonEqual, memberOf } from "../../api/json.ts";
import { ROLLBACK_TO } from "../../api/kinds/apps/deployment.ts";
import { controllerOf, type Draft, type KubeObject } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource.ts";
import { nodes, pods } from "../../api/resources.ts";
import { podTemplateOf } from "../../api/workload-template.ts";
import type { Attempt, Extension } from "../extension.ts";
import type { ApiRequest, User } from "../request.ts";
import { resourceAccess } from "./authorize.ts";
import { hasHostRight, mayActAs, requireHostRight } from "./host-rights.ts";
import { CARRIERS, changesQuotedMetadata, runsOnHost, specOf, templatesOf } from "./host-work.ts";
import { stampSubmitter, submitterOf } from "./submitter.ts";
import { MASTERS, SERVER_USER } from "./users.ts";

function steersHostWork({ kind }: ApiRequest, object: KubeObject, old: KubeObject): boolean {
  const rollbackOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[ROLLBACK_TO];
  if (specOf(object) !== specOf(old)) return true;
  return kind.resource === pods ? changesQuotedMetadata(old, object.metadata) : rollbackOf(object) !== rollbackOf(old);
}

/**
 * Controllers have every right, so they must not be a way round a user's own. Work that runs on the host, is
 * wrapped or is queued carries its submitter; what a controller makes from it inherits the submitter, whose
 * rights are then the ones checked. Once a machine runs containers, all work carries its submitter.
 */
export const workloadRights: Extension = ({ state, kinds, authorizer }) => {
  const isWrapper = ({ kind }: ApiRequest): boolean => kind.resource.group === appWrappers.group;
  const refuse = ({ kind, name }: ApiRequest, cause: string): Error => forbidden(kind.resource, name, cause);

  const containerNodes = new Set<string>();
  state.observe(nodes, (node, old) => {
    if (old) containerNodes.delete(old.metadata.name);
    if (node?.metadata.labels?.[ENGINE_LABEL] !== undefined) containerNodes.add(node.metadata.name);
  });

  /** Where no machine runs containers, such fields open nothing, and the rules are Kubernetes' own. */
  function reachOf({ kind }: ApiRequest, object: KubeObject): readonly string[] {
    const spec = containerNodes.size > 0 ? podTemplateOf(kind.resource, object)?.spec : undefined;
    return spec ? hostReachOf(spec) : [];
  }

  /** An early answer. Each item is later created with the author's rights, which also covers kinds not served yet. */
  function requireItemRights(request: ApiRequest, user: User, wrapper: KubeObject): void {
    for (const [index, item] of templatesOf(wrapper).entries()) {
      if (runsOnHost(item)) requireHostRight(authorizer, request, user);
      if (user.groups.includes(MASTERS)) continue;
      const resource = kinds
        .all()
        .find(
          ({ resource }) =>
            resource.kind === memberOf(item, "kind") && apiVersionOf(resource) === memberOf(item, "apiVersion"),
        )?.resource;
      if (
        !resource ||
        authorizer.allows(
          user,
          resourceAccess("create", resource, { namespace: request.namespace, name: "", subresource: "" }),
        )
      )
        continue;
      throw refuse(
        request,
        `${itemPathOf(wrapper, index)}: User ${JSON.stringify(user.name)} cannot create ${resource.plural} in the namespace "${request.namespace}"`,
      );
    }
  }

  function inheritedSubmitter({ user, namespace }: ApiRequest, object: KubeObject): User | undefined {
    const reference = controllerOf(object);
    const resource = reference && CARRIERS.find(({ kind }) => kind === reference.kind);
    const owner = resource && state.get(resource, { namespace, name: reference.name });
    const submitter = owner && owner.metadata.uid === reference.uid ? submitterOf(owner) : undefined;
    return submitter && mayActAs(authorizer, user, submitter) ? submitter : undefined;
  }

  function admitCreation(request: ApiRequest, object: Draft<KubeObject>): void {
    const isOnHost = runsOnHost(object);
    const inherited = inheritedSubmitter(request, object);
    const submitter = inherited ?? request.user;
    const isUnclaimed = !inherited && request.user === SERVER_USER && controllerOf(object) !== undefined;
    if (isOnHost && isUnclaimed) {
      throw refuse(request, "it would run on the host, and its owner was not submitted for that");
    }
    const reach = isOnHost ? [] : reachOf(request, object);
    if (isOnHost || reach.length > 0) requireHostRight(authorizer, request, submitter, { reach });
    if (isWrapper(request)) requireItemRights(request, submitter, object);
    const isQueued = object.metadata.labels?.[QUEUE_LABEL] !== undefined;
    const isTraced = isOnHost || inherited || isWrapper(request) || isQueued || containerNodes.size > 0;
    // A node trusts the stamp, and takes the server's name for its owner's, so unchecked work must not carry one.
    const isTrusted = (): boolean =>
      isWrapper(request) || (!isUnclaimed && !isUncheckedPod(request, object, submitter));
    stampSubmitter(object, isTraced && isTrusted() ? submitter : undefined);
  }

  /** It was let in because no machine runs containers yet. */
  function isUncheckedPod({ kind, namespace }: ApiRequest, object: KubeObject, submitter: User): boolean {
    const spec = kind.resource === pods ? podTemplateOf(pods, object)?.spec : undefined;
    return spec !== undefined && !hasHostRight(authorizer, submitter, namespace) && hostReachOf(spec).length > 0;
  }

  function admitChange(request: ApiRequest, object: Draft<KubeObject>, old: KubeObject): void {
    const { user } = request;
    let submitter = submitterOf(old);
    const claimed = object.metadata.annotations?.[SUBMITTER_ANNOTATION];
    if (claimed !== undefined && claimed !== submitter?.name && user !== SERVER_USER) {
      const at = FieldPath.root().child("metadata").child("annotations").at(SUBMITTER_ANNOTATION);
      at.invalid(claimed, "is set by the server and cannot be changed");
      throw invalid(request.kind.resource, request.name, at.faults);
    }
    const changesItems = isWrapper(request) && !jsonEqual(templatesOf(object), templatesOf(old));
    const changesHostWork = specOf(object) !== specOf(old) && runsOnHost(object);
    if (changesHostWork && submitter === undefined && user === SERVER_USER)
      throw refuse(request, "it would run on the host, and was not submitted for that");
    // Work taken off the host could otherwise be altered, and be put back by its submitter's next apply.
    if (submitter && runsOnHost(old) && steersHostWork(request, object, old)) requireOwnership(request, submitter);
    if (changesItems || changesHostWork) {
      submitter ??= user;
      requireOwnership(request, submitter);
      if (changesItems) requireItemRights(request, user, object);
      // Controllers must still be able to suspend or shrink work whose submitter has lost the right.
      else if (user !== SERVER_USER) requireHostRight(authorizer, request, user);
    }
    if (!changesHostWork && user !== SERVER_USER && changesContainers(request, object, old)) {
      // What runs is now of this user's choosing, so it must not keep another's rights.
      if (submitter === undefined || !mayActAs(authorizer, user, submitter)) submitter = user;
      const reach = reachOf(request, object);
      if (reach.length > 0) requireHostRight(authorizer, request, user, { reach });
    }
    stampSubmitter(object, submitter);
  }

  function changesContainers({ kind: { resource } }: ApiRequest, object: KubeObject, old: KubeObject): boolean {
    if (containerNodes.size === 0 || specOf(object) === specOf(old)) return false;
    const [now, before] = [object, old].map((version) => podTemplateOf(resource, version)?.spec);
    // Of a pod, only the images can change.
    if (resource !== pods) return !jsonEqual(now, before);
    return !jsonEqual([now?.containers, now?.initContainers], [before?.containers, before?.initContainers]);
  }

  function requireOwnership(request: ApiRequest, submitter: User): void {
    if (mayActAs(authorizer, request.user, submitter)) return;
    throw refuse(
      request,
      `it runs with the rights of ${JSON.stringify(submitter.name)}, so User ${JSON.stringify(request.user.name)} cannot change what it runs`,
    );
  }

  function assign({ request, object, old }: Attempt): void {
    if (object) return old ? admitChange(request, object, old) : admitCreation(request, object);
  }

  /** A Binding's annotations are copied to the pod. */
  function admitBinding(request: ApiRequest, { metadata: { annotations } }: KubeObject): void {
    const pod = annotations && state.get(pods, request);
    if (!pod) return;
    const changed = { ...pod.metadata, annotations: { ...pod.metadata.annotations, ...annotations } };
    for (const key of [SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION]) {
      if (changed.annotations[key] !== pod.metadata.annotations?.[key])
        throw refuse(request, `the annotation ${key} is set by the server and cannot be changed`);
    }
    const submitter = submitterOf(pod);
    if (submitter && changesQuotedMetadata(pod, changed)) requireOwnership(request, submitter);
  }

  /** A Scale says nothing of what it scales, nor a rollback of what it brings back. */
  function validate({ request, object }: Attempt): void {
    if (object && request.subresource === "binding") return admitBinding(request, object);
    const scaled =
      request.subresource === "scale" || request.subresource === "rollback"
        ? state.get(request.kind.view?.storedAs ?? request.kind.resource, request)
        : undefined;
    const submitter = scaled && runsOnHost(scaled) ? submitterOf(scaled) : undefined;
    if (submitter) requireOwnership(request, submitter);
  }

  return { admission: [{ resources: CARRIERS, assign, validate }] };
};
