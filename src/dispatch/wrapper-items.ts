import { type AppWrapper, appWrappers } from "../api/berth/app-wrapper.ts";
import { itemPathOf, itemsOf } from "../api/berth/wrapped-items.ts";
import { ignoreNotFound, isAlreadyExists } from "../api/errors.ts";
import type { JsonObject } from "../api/json.ts";
import { controllerOf, type KubeObject, type Stored } from "../api/object.ts";
import { controlledBy } from "../api/owner-reference.ts";
import { apiVersionOf, type Resource } from "../api/resource.ts";
import { jobs, pods } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import { itemNameOf, renderItem, textAt } from "../model/wrapped-item.ts";
import { isRefusal } from "./refusal.ts";
import type { AuthorCheck } from "./wrapper-authors.ts";

export type AsAuthor = (wrapper: Stored<AppWrapper>) => Cluster;

const typeOf = (template: JsonObject | undefined): string =>
  `${textAt(template, "kind")} in ${textAt(template, "apiVersion")}`;
const byType = (resources: readonly Resource[]): Map<string, Resource> =>
  new Map(resources.map((resource) => [typeOf({ kind: resource.kind, apiVersion: apiVersionOf(resource) }), resource]));

/** Finds the resource that serves a wrapped object. A miss asks the server again, since CRDs come and go. */
export class ItemResources {
  private known = byType([jobs, pods]);
  private refresh: Promise<void> | undefined;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  async of(template: JsonObject | undefined): Promise<Resource | undefined> {
    const type = typeOf(template);
    if (!this.known.has(type)) await (this.refresh ??= this.discover().finally(() => (this.refresh = undefined)));
    return this.known.get(type);
  }

  private async discover(): Promise<void> {
    this.known = byType(await this.cluster.discover());
  }
}

/** An earlier object of the same name is on its way out. */
export const NAME_IN_USE = Symbol("name in use");

/** A namespace that has just been made gets its service account a moment later. */
const PASSING_REFUSAL = /serviceaccount ".*" not found/;

async function createItem(
  cluster: Cluster,
  wrapper: Stored<AppWrapper>,
  resource: Resource,
  rendered: JsonObject & KubeObject,
): Promise<string | typeof NAME_IN_USE | undefined> {
  const { namespace } = wrapper.metadata;
  if (!resource.namespaced) return "it is cluster-scoped, and an AppWrapper can own only objects in its namespace";
  if (resource.group === appWrappers.group && resource.kind === appWrappers.kind)
    return "an AppWrapper cannot wrap another";
  const owner = controlledBy(appWrappers, wrapper);
  const metadata = { ...rendered.metadata, name: rendered.metadata.name ?? "", namespace, ownerReferences: [owner] };
  try {
    await cluster.create(resource, { ...rendered, metadata });
    return undefined;
  } catch (error) {
    if (isRefusal(error) && !PASSING_REFUSAL.test(error.message)) return error.message;
    if (!isAlreadyExists(error)) throw error;
  }
  const existing = await cluster.get(resource, metadata).catch(ignoreNotFound);
  if (existing === undefined || existing.metadata.deletionTimestamp !== undefined) return NAME_IN_USE;
  const holder = controllerOf(existing);
  if (holder?.uid === owner.uid) return undefined;
  // The garbage collector has yet to remove what a deleted wrapper of this name left.
  if (holder?.kind === owner.kind && holder.name === owner.name) return NAME_IN_USE;
  return "it already exists and does not belong to this AppWrapper";
}

/**
 * Creates a wrapper's items in order; those that it already owns are left alone. Returns why one cannot be created.
 * Every object made on an author's behalf is made here, with the rights of `cluster`.
 */
export async function createItems(
  cluster: Cluster,
  resources: ItemResources,
  wrapper: Stored<AppWrapper>,
  schedulerName: string,
  authors: AuthorCheck | undefined,
): Promise<string | typeof NAME_IN_USE | undefined> {
  for (const [index, { generictemplate }] of itemsOf(wrapper).entries()) {
    const resource = await resources.of(generictemplate);
    const fault = resource
      ? (authors?.faultOf(resource, generictemplate) ??
        (await createItem(cluster, wrapper, resource, renderItem(wrapper, index, schedulerName))))
      : `the cluster serves no ${typeOf(generictemplate)}`;
    if (fault === NAME_IN_USE) return fault;
    if (fault !== undefined)
      return `${itemPathOf(wrapper, index)} (${textAt(generictemplate, "kind")} "${itemNameOf(wrapper, index)}"): ${fault}`;
  }
  return undefined;
}

/** Deletes the items that the wrapper owns, and no other object of the same name. `onRemove` hears each uid first. */
export async function removeItems(
  cluster: Cluster,
  resources: ItemResources,
  wrapper: Stored<AppWrapper>,
  onRemove: (uid: string) => void,
): Promise<void> {
  const removals = itemsOf(wrapper).map(async ({ generictemplate }, index) => {
    const resource = await resources.of(generictemplate);
    const name = { namespace: wrapper.metadata.namespace, name: itemNameOf(wrapper, index) };
    if (!resource?.namespaced || !name.name) return;
    const object = await cluster.get(resource, name).catch((error: unknown) => {
      // What cannot be addressed or read was not created either.
      if (!isRefusal(error)) throw error;
    });
    if (!object || controllerOf(object)?.uid !== wrapper.metadata.uid) return;
    const { uid } = object.metadata;
    onRemove(uid);
    await cluster
      .delete(resource, name, { preconditions: { uid }, propagationPolicy: "Background" })
      .catch(ignoreNotFound);
  });
  await Promise.all(removals);
}
