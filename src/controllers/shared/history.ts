import { parseJson } from "../../api/codec/json.ts";
import { isAlreadyExists } from "../../api/errors.ts";
import { nextInt64 } from "../../api/int64.ts";
import { jsonEqual } from "../../api/json.ts";
import { canonicalJson } from "../../api/managed-fields/steps.ts";
import type { KubeObject, Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import type { Resource } from "../../api/resource.ts";
import { controllerRevisions } from "../../api/resources.ts";
import type { ControllerRevision } from "../../api/types/apps-v1.ts";
import type { PodTemplateSpec } from "../../api/types/core-v1.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { WorkQueue } from "../../client/work-queue.ts";
import { allOf } from "./controller.ts";
import { revisionHash, revisionName } from "./hash.ts";
import { Ownership } from "./ownership.ts";
import { oldestFirst } from "./pod-state.ts";
import { deleteObject, ignoreTerminatingNamespace, isDeleting, writeStatus } from "./writes.ts";

/** On a pod, says which revision it was made from. */
export const REVISION_LABEL = "controller-revision-hash";

export type Revision = Stored<ControllerRevision>;

interface Revised extends KubeObject {
  readonly spec: {
    readonly selector: LabelSelector;
    readonly template: PodTemplateSpec;
    readonly revisionHistoryLimit?: number;
  };
  readonly status?: { readonly collisionCount?: number };
}

/**
 * Creates a child that is named by a hash of its owner's template. If something else has that name, it raises the
 * owner's collision count and returns nothing; the write wakes the owner, which then hashes to another name.
 */
export async function createRevision<C extends KubeObject>(
  runtime: Runtime,
  owners: Resource<Revised>,
  owner: Stored<Revised>,
  resource: Resource<C>,
  build: (hash: string) => NoInfer<C>,
): Promise<Stored<C> | undefined> {
  const collisionCount = owner.status?.collisionCount ?? 0;
  const hash = revisionHash(owner.spec.template, collisionCount);
  const child = build(hash);
  const metadata = {
    ...child.metadata,
    namespace: owner.metadata.namespace,
    name: revisionName(owner.metadata.name, hash),
    ownerReferences: [controlledBy(owners, owner)],
  };
  try {
    return await runtime.cluster.create(resource, { ...child, metadata });
  } catch (error) {
    if (!isAlreadyExists(error)) return ignoreTerminatingNamespace(error);
    await writeStatus(runtime, owners, owner, { ...owner.status, collisionCount: collisionCount + 1 });
    return undefined;
  }
}

export function templateOf({ data }: Revision): Partial<PodTemplateSpec> {
  const { metadata, spec } = (data as Partial<Revised> | undefined)?.spec?.template ?? {};
  return { metadata, spec };
}

/** The templates that a DaemonSet or StatefulSet has had, kept as the patches that `kubectl rollout undo` applies. */
export class History<O extends Revised> {
  private readonly runtime: Runtime;
  private readonly owners: Resource<O>;
  private readonly hashLabel: string;
  private readonly ownership: Ownership<O, ControllerRevision>;

  constructor(runtime: Runtime, owners: Resource<O>, hashLabel: string, queue: WorkQueue) {
    this.runtime = runtime;
    this.owners = owners;
    this.hashLabel = hashLabel;
    const selectorOf = (owner: O): LabelSelector => owner.spec.selector;
    this.ownership = new Ownership(runtime, { owners, children: controllerRevisions, selectorOf }, queue);
  }

  /** Oldest first. */
  revisions(owner: Stored<O>): Revision[] {
    return this.ownership.current(owner).sort((a, b) => Number(a.revision) - Number(b.revision) || oldestFirst(a, b));
  }

  /** The revision of the present template, made or renumbered to be the latest. Absent if there can be none yet. */
  async latest(owner: Stored<O>): Promise<Revision | undefined> {
    await this.ownership.claim(owner);
    const { template } = owner.spec;
    const all = this.revisions(owner);
    const same = all.findLast((revision) => jsonEqual(templateOf(revision), template));
    if (isDeleting(owner) || (same !== undefined && same === all.at(-1))) return same;
    const revision = nextInt64(all.at(-1)?.revision ?? 0);
    if (same !== undefined) return this.runtime.cluster.update(controllerRevisions, { ...same, revision });
    // kubectl compares these bytes with its own encoding, which sorts keys, to see that an undo would change nothing.
    const data: unknown = parseJson(canonicalJson({ spec: { template: { ...template, $patch: "replace" } } }));
    return createRevision(this.runtime, this.owners, owner, controllerRevisions, (hash) => ({
      metadata: {
        labels: { ...template.metadata?.labels, [this.hashLabel]: hash },
        annotations: owner.metadata.annotations,
      },
      data,
      revision,
    }));
  }

  /** Deletes the oldest revisions that are out of use and beyond the owner's limit. */
  async prune(owner: Stored<O>, isInUse: (revision: Revision) => boolean): Promise<void> {
    const unused = this.revisions(owner).filter((revision) => !isInUse(revision));
    const excess = unused.slice(0, Math.max(unused.length - (owner.spec.revisionHistoryLimit ?? Infinity), 0));
    await allOf(excess.map((revision) => deleteObject(this.runtime, controllerRevisions, revision)));
  }
}
