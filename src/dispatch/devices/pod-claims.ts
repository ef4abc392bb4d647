import { compileNodeSelector } from "../../api/node-affinity.ts";
import { claimEntriesOf, claimNameOf, isClaimOf } from "../../api/pod-claims.ts";
import { nodes } from "../../api/resources.ts";
import type { PodResourceClaim } from "../../api/types/core-v1.ts";
import { type ClaimUse, NO_REQUESTS } from "../../model/devices/claim.ts";
import type { ClaimMeaning, NodeRule } from "../../model/devices/reading.ts";
import type { PodModel } from "../../model/pod.ts";
import { withClaims } from "../../model/shape.ts";
import type { Member, Subject } from "../tracker.ts";
import { type ClaimBook, DEFINITIONS, topicOf } from "./claim-book.ts";
import { type ClaimTracker, isPlaceholder } from "./claim-tracker.ts";
import { namedDevicesOf } from "./counted.ts";
import { Negotiation } from "./negotiation.ts";

/** One of the pod's claims. */
export interface Entry {
  readonly name: string;
  /** It is made from a template, for this pod alone. */
  readonly isOwn: boolean;
  /** Absent until it has been made. */
  readonly tracker: ClaimTracker | undefined;
  readonly meaning: ClaimMeaning;
}

/** What one pod's claims add to its model, read again whenever one of them changes. */
export class PodClaims {
  /** In the order of its shape's claims. */
  entries: readonly Entry[] = [];
  /** It has held room for too long on the strength of a template. */
  areClaimsOverdue = false;
  negotiation: Negotiation | undefined;
  private topics: readonly string[] = [];
  private readonly book: ClaimBook;
  private readonly subject: Subject & Member;

  constructor(book: ClaimBook, subject: Subject & Member) {
    this.book = book;
    this.subject = subject;
  }

  describe(model: PodModel): PodModel {
    const { book, subject } = this;
    const { pod } = subject;
    const topics = [DEFINITIONS];
    const entries: Entry[] = [];
    let obstacle: string | undefined;
    for (const source of claimEntriesOf(pod.spec)) {
      const { entry, fault } = this.read(source, topics) ?? {};
      if (fault !== undefined) obstacle ??= `claim "${source.name}": ${fault}`;
      if (entry && !entries.some(({ tracker }) => tracker && tracker === entry.tracker)) entries.push(entry);
    }
    const uses = entries.map((entry, index) => this.useOf(entry, index, model));
    const rules = entries.flatMap(({ meaning }) => meaning.rule ?? []);
    if (model.node === undefined && entries.some(({ meaning }) => meaning.delegation)) {
      topics.push(topicOf("context", pod.metadata.namespace, pod.metadata.name));
      rules.push(...this.refusalsByDrivers(entries));
    }
    const extended = book.extendedClaims.get(subject.id);
    if (extended !== undefined) topics.push(topicOf("claim", pod.metadata.namespace, extended.claim.metadata.name));
    this.entries = entries;
    this.watch(topics);
    const shape = withClaims(model.shape, { uses, rules });
    if (model.node === undefined) return { ...model, shape, obstacle: model.obstacle ?? obstacle };
    const claimIds = entries.map(({ tracker }) => tracker?.id ?? "");
    return { ...model, shape, devices: { claimIds, countedClaimId: extended?.id, named: namedDevicesOf(pod) } };
  }

  forget(): void {
    this.watch([]);
    this.stopNegotiating();
  }

  /** Lets another pod ask for the claims that they share. */
  stopNegotiating(): void {
    for (const { tracker } of this.entries) {
      if (tracker?.negotiator !== this.subject.id) continue;
      tracker.negotiator = undefined;
      this.book.announce(tracker);
    }
  }

  /** Whether the claim's stored allocation is the one that the pod's slot stands on. */
  matchesSlot({ tracker, meaning }: Entry, index: number): boolean {
    const { engine, runtime } = this.book.context;
    const { id } = this.subject;
    if (tracker === undefined) return false;
    if (meaning.delegation === undefined) return engine.kitOf(id)?.claims[index]?.claimId === tracker.id;
    const node = runtime.informers.of(nodes).get(engine.nodeOf(id) ?? "");
    return (
      node !== undefined &&
      compileNodeSelector(this.book.dialect.allocationOf(tracker.claim)?.nodeSelector)(node.metadata)
    );
  }

  private watch(topics: readonly string[]): void {
    this.book.rewatch(this.subject, topics, this.topics);
    this.topics = topics;
  }

  /** Undefined for an entry that needs no claim. Until a template's claim is made, the template stands in for it. */
  private read(source: PodResourceClaim, topics: string[]): { entry: Entry; fault: string | undefined } | undefined {
    const { book } = this;
    const { pod } = this.subject;
    const { namespace = "" } = pod.metadata;
    const { name, resourceClaimTemplateName: template } = source;
    const claimName = claimNameOf(pod, source);
    if (claimName === null) return undefined;
    if (claimName !== undefined) topics.push(topicOf("claim", namespace, claimName));
    const named = claimName === undefined ? undefined : book.claimNamed(namespace, claimName);
    const tracker = named && template !== undefined && isPlaceholder(named.claim) ? undefined : named;
    const isAwaited = tracker === undefined && template !== undefined;
    if (isAwaited) topics.push(topicOf("template", namespace, template));
    const found = isAwaited
      ? book.meaningOfTemplate(namespace, template)
      : book.meaningOfClaim(tracker, claimName ?? "");
    const meaning = typeof found === "string" ? { claim: NO_REQUESTS } : found;
    const entry = { name, isOwn: template !== undefined, tracker, meaning };
    if (typeof found === "string") return { entry, fault: found };
    if (tracker === undefined) {
      const isOverdue = this.areClaimsOverdue || meaning.delegation?.isImmediate;
      return {
        entry,
        fault: isOverdue ? `its ResourceClaim has not been made from template "${template}"` : undefined,
      };
    }
    const bar = isClaimOf(pod, source, tracker.claim) ? tracker.barTo(pod) : "belongs to another pod";
    return { entry, fault: bar && `ResourceClaim "${claimName}" ${bar}` };
  }

  /** A pod's own claim that has devices other than its slot's is taken as it is, like a shared one. */
  private useOf(entry: Entry, index: number, { node }: PodModel): ClaimUse {
    const { name, isOwn, tracker, meaning } = entry;
    const wasTakenAsItIs = this.subject.model?.shape.claims[index]?.id !== undefined;
    const isGiven = node === undefined && tracker?.isAllocated && (wasTakenAsItIs || !this.matchesSlot(entry, index));
    return { name, claim: meaning.claim, id: !isOwn || isGiven ? tracker?.id : undefined };
  }

  private refusalsByDrivers(entries: readonly Entry[]): NodeRule[] {
    const { context } = this.book;
    const node = context.engine.nodeOf(this.subject.id);
    this.negotiation ??= new Negotiation(context, this.subject.pod);
    const isPending = entries.some(({ tracker, meaning }) => meaning.delegation && !tracker?.isAllocated);
    const rule = this.negotiation.ruleFor(node, isPending);
    return rule ? [rule] : [];
  }
}
