import { ignoreNotFound, isAlreadyExists, isNotFound } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { controllerOf, keyOf, type Stored } from "../../api/object.ts";
import { controlledBy } from "../../api/owner-reference.ts";
import { pods, podSchedulingContexts } from "../../api/resources.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { PodSchedulingContext, PodSchedulingContextSpec } from "../../api/types/resource-v1alpha2.ts";
import type { NodeRule } from "../../model/devices/reading.ts";
import type { MirrorContext } from "../tracker.ts";

const MOST_NODES = 128;

/** One pod's PodSchedulingContext, through which the drivers of its claims accept or refuse a node. */
export class Negotiation {
  /** Kept apart from the context, so that a report on other nodes does not move the pod. */
  private avoided: readonly string[] = [];
  /** What was last written, for as long as the informer has not caught up. */
  private written: { readonly spec: PodSchedulingContextSpec; readonly over: unknown } | undefined;
  private readonly context: MirrorContext;
  private readonly pod: Stored<Pod>;

  constructor(context: MirrorContext, pod: Stored<Pod>) {
    this.context = context;
    this.pod = pod;
  }

  get hasSelected(): boolean {
    return Boolean(this.spec?.selectedNode);
  }

  /** Keeps the pod off the nodes that a driver has refused. `node` is the one that it holds. */
  ruleFor(node: string | undefined, isPending: boolean): NodeRule | undefined {
    const unsuitable = isPending ? this.unsuitable : [];
    if (node === undefined) this.avoided = unsuitable;
    else if (unsuitable.includes(node)) this.avoided = [...new Set([...this.avoided, ...unsuitable])].sort();
    const matchFields = [{ key: "metadata.name", operator: "NotIn", values: this.avoided }];
    if (this.avoided.length === 0) return undefined;
    return { selector: { nodeSelectorTerms: [{ matchFields }] }, cause: "reported unsuitable by a claim's driver" };
  }

  /** With several claims pending, the node is selected only once every driver has had its say. */
  async propose(node: string, pending: readonly string[]): Promise<void> {
    if (this.unsuitable.includes(node)) return;
    const listed = this.spec?.potentialNodes ?? [];
    const others = this.context.engine.nodesWithRoomFor(this.pod.metadata.uid, MOST_NODES);
    // A refused node stays listed if there is room, so that its driver may think again.
    const fresh = [...new Set([node, ...this.unsuitable.slice(0, MOST_NODES / 2), ...others])].slice(0, MOST_NODES);
    const reports = this.stored?.status?.resourceClaims ?? [];
    const isHeard = listed.includes(node) && pending.every((claim) => reports.some(({ name }) => name === claim));
    await this.write({
      potentialNodes: listed.includes(node) ? listed : fresh.sort(),
      selectedNode: pending.length === 1 || isHeard ? node : undefined,
    });
  }

  /** Stops the drivers from allocating any further. */
  async retract(): Promise<void> {
    if (this.hasSelected) await this.write({ potentialNodes: this.spec?.potentialNodes });
  }

  async close(): Promise<void> {
    if (this.spec === undefined) return;
    await this.context.runtime.cluster.delete(podSchedulingContexts, this.pod.metadata).catch(ignoreNotFound);
  }

  private get listed(): Stored<PodSchedulingContext> | undefined {
    return this.context.runtime.informers.of(podSchedulingContexts).get(keyOf(this.pod.metadata));
  }

  /** An earlier pod of the same name may have left one. */
  private get stored(): Stored<PodSchedulingContext> | undefined {
    const { listed } = this;
    return listed && controllerOf(listed)?.uid === this.pod.metadata.uid ? listed : undefined;
  }

  private get spec(): PodSchedulingContextSpec | undefined {
    if (this.written?.over !== this.stored) this.written = undefined;
    return this.written?.spec ?? this.stored?.spec;
  }

  private get unsuitable(): string[] {
    const reports = this.stored?.status?.resourceClaims ?? [];
    return [...new Set(reports.flatMap(({ unsuitableNodes = [] }) => unsuitableNodes))].sort();
  }

  private async write(spec: PodSchedulingContextSpec): Promise<void> {
    const { cluster } = this.context.runtime;
    const { listed, stored: over, spec: old } = this;
    if (jsonEqual(spec, old)) return;
    const { namespace, name } = this.pod.metadata;
    const metadata = { namespace, name, ownerReferences: [controlledBy(pods, this.pod)] };
    const create = (): Promise<unknown> => cluster.create(podSchedulingContexts, { metadata, spec });
    const body = { spec: { ...spec, selectedNode: spec.selectedNode ?? null } };
    const patch = (): Promise<unknown> => cluster.patch(podSchedulingContexts, metadata, { type: "merge", body });
    if (listed !== undefined && over === undefined) {
      const preconditions = { uid: listed.metadata.uid };
      await cluster.delete(podSchedulingContexts, metadata, { preconditions }).catch(ignoreNotFound);
    }
    await (old === undefined ? create() : patch()).catch((error: unknown) => {
      if (isAlreadyExists(error)) return patch();
      if (isNotFound(error)) return create();
      throw error;
    });
    this.written = { spec, over };
  }
}
