import { controllerOf, keyOf, type Stored } from "../../api/object.ts";
import type { AnyClaim } from "../../api/pod-claims.ts";
import { podSchedulingContexts } from "../../api/resources.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { type Backing, NO_REQUESTS } from "../../model/devices/claim.ts";
import { EXTENDED_CLAIM_ANNOTATION } from "../../model/devices/extended.ts";
import type { ClaimMeaning } from "../../model/devices/reading.ts";
import { loadSelectors, type Selectors } from "../../model/devices/selectors.ts";
import type { MirrorContext, Subject } from "../tracker.ts";
import { type ClaimHost, ClaimTracker } from "./claim-tracker.ts";
import type { Contest } from "./contest.ts";
import type { Dialect } from "./dialect.ts";
import { IdleClaims } from "./idle-claims.ts";

/** Longer than any server keeps a request alive. */
const DOUBT_MS = 120_000;

export interface Hooks {
  /** The engine has been told something. */
  passSoon(): void;
  /** With a `key`, only those that name an object of that `namespace/name`. */
  rereadTemplates(key?: string): void;
  touchPod(uid: string): void;
}

/** The keys under which a subject can wait for an object. */
export const topicOf = (kind: "claim" | "template" | "context", namespace: string | undefined, name: string): string =>
  `${kind} ${namespace}/${name}`;
export const DEFINITIONS = "definitions";

/** Mirrors the objects of resource.k8s.io into the engine, and tells whoever depends on one when it changes. */
export class ClaimBook implements ClaimHost {
  readonly context: MirrorContext;
  readonly dialect: Dialect;
  definitionsVersion = 0;
  backings: ReadonlyMap<string, Backing> = new Map();
  /** The claims made for extended resources, by the uid of their pod. */
  readonly extendedClaims = new Map<string, ClaimTracker>();
  readonly idle: IdleClaims;
  /** Absent where the book serves only to count. */
  contest: Contest | undefined;
  private readonly claims = new Map<string, ClaimTracker>();
  private readonly watchers = new Map<string, Set<Subject>>();
  /** What the pod templates of workloads have been read from. */
  private readonly templateTopics = new Set<string>();
  /** By spec, which a template may share with its claims. */
  private meanings = new WeakMap<
    AnyClaim["spec"],
    { readonly namespace: string; readonly meaning: ClaimMeaning | string }
  >();
  private areDefinitionsStale = false;
  private hasAskedForSelectors = false;
  private readonly doubts: WorkQueue;
  private readonly hooks: Hooks;

  constructor(context: MirrorContext, dialect: Dialect, hooks: Hooks) {
    this.context = context;
    this.dialect = dialect;
    this.hooks = hooks;
    this.idle = new IdleClaims(context);
    const reconcile = async (key: string): Promise<void> => this.claims.get(key)?.settle();
    this.doubts = new WorkQueue(context.runtime, { name: "claim", reconcile });
  }

  /** The informers must be synced, and `selectors` given if there are slices already. */
  follow(selectors: Selectors | undefined): void {
    const { informers } = this.context.runtime;
    const { claims, templates, slices, definitions, negotiates } = this.dialect;
    if (selectors !== undefined) this.followSlices(selectors);
    this.hasAskedForSelectors = selectors !== undefined;
    for (const mirror of [slices, ...definitions]) mirror.subscribe(() => this.askForSelectors());
    for (const mirror of definitions) mirror.subscribe(() => this.onDefinition());
    const announcer = (kind: "template" | "context") => (object: Stored | undefined, old: Stored | undefined) => {
      const { namespace, name = "" } = (object ?? old)?.metadata ?? {};
      this.tell(topicOf(kind, namespace, name), true);
    };
    templates.subscribe(announcer("template"));
    if (negotiates) informers.of(podSchedulingContexts).subscribe(announcer("context"));
    informers.of(claims).subscribe((claim, old) => (claim ? this.observe(claim) : old && this.remove(old)));
    this.refresh();
  }

  /** After `follow`. */
  enter(contest: Contest): void {
    this.contest = contest;
    for (const tracker of this.claims.values()) contest.note(tracker);
  }

  /** Call it before each pass. */
  refresh(): void {
    if (!this.areDefinitionsStale) return;
    const { devices } = this.context.engine;
    this.areDefinitionsStale = false;
    devices.setBackings((this.backings = this.dialect.backings()));
    devices.setTaintRules(this.dialect.taintRules());
    this.tell(DEFINITIONS, true);
  }

  claimNamed(namespace: string | undefined, name: string): ClaimTracker | undefined {
    return this.claimAt(keyOf({ namespace, name }));
  }

  claimAt(key: string): ClaimTracker | undefined {
    return this.claims.get(key);
  }

  /** Takes a version from the informer, or a claim that has just been created. */
  observe(claim: Stored<AnyClaim>): ClaimTracker {
    const { namespace, name, uid, annotations, deletionTimestamp } = claim.metadata;
    let tracker = this.claimNamed(namespace, name);
    const isNew = tracker?.claim.metadata.uid !== uid;
    if (tracker !== undefined && isNew) this.remove(tracker.claim);
    if (tracker === undefined || isNew)
      this.claims.set(keyOf(claim.metadata), (tracker = new ClaimTracker(this, claim)));
    else if (!tracker.latest.observe(claim)) {
      this.contest?.note(tracker);
      return tracker;
    }
    const owner = annotations?.[EXTENDED_CLAIM_ANNOTATION] && controllerOf(claim)?.uid;
    if (owner && isNew) this.hooks.touchPod(owner);
    if (owner) this.extendedClaims.set(owner, tracker);
    tracker.publish();
    const isImmediate = "allocationMode" in claim.spec && claim.spec.allocationMode === "Immediate";
    if (isNew || isImmediate || deletionTimestamp) this.tell(topicOf("claim", namespace, name), true);
    return tracker;
  }

  announce(tracker: ClaimTracker): void {
    const { claim } = tracker;
    this.idle.note(tracker);
    this.contest?.note(tracker);
    this.tell(topicOf("claim", claim.metadata.namespace, claim.metadata.name), false);
    this.hooks.passSoon();
  }

  mustStay(claim: Stored<AnyClaim>): boolean {
    return this.contest?.placeholders?.mustStay(claim) ?? false;
  }

  doubt({ claim }: ClaimTracker): void {
    this.doubts.addAt(keyOf(claim.metadata), this.context.runtime.clock.nowMs() + DOUBT_MS);
  }

  /** The subject is touched whenever one of the topics changes, and no longer for the old ones. */
  rewatch(subject: Subject, topics: readonly string[], old: readonly string[]): void {
    for (const topic of old) {
      const subjects = topics.includes(topic) ? undefined : this.watchers.get(topic);
      if (subjects?.delete(subject) && subjects.size === 0) this.watchers.delete(topic);
    }
    for (const topic of topics)
      if (!old.includes(topic)) this.watchers.set(topic, (this.watchers.get(topic) ?? new Set()).add(subject));
  }

  /** Returns why it cannot be read, if it cannot. */
  meaningOfTemplate(namespace: string, name: string): ClaimMeaning | string {
    const template = this.dialect.templates.get(keyOf({ namespace, name }));
    if (template === undefined) return `ResourceClaimTemplate "${name}" does not exist`;
    return this.meaningOf(namespace, template.spec.spec);
  }

  meaningOf(namespace: string, spec: AnyClaim["spec"]): ClaimMeaning | string {
    const known = this.meanings.get(spec);
    if (known?.namespace === namespace) return known.meaning;
    const meaning = this.dialect.meaningOf(namespace, spec);
    this.meanings.set(spec, { namespace, meaning });
    return meaning;
  }

  /** Returns why no pod can use it yet, if none can. An allocated claim needs no class. */
  meaningOfClaim(tracker: ClaimTracker | undefined, name: string): ClaimMeaning | string {
    if (tracker === undefined) return `ResourceClaim "${name}" does not exist`;
    const { meaning, isAllocated } = tracker;
    if (typeof meaning === "string") return isAllocated ? { claim: NO_REQUESTS } : meaning;
    if (isAllocated || !meaning.delegation?.isImmediate) return meaning;
    return `waiting for driver ${meaning.delegation.driver} to allocate ResourceClaim "${name}"`;
  }

  /** Workloads are read again when it changes. */
  watchForTemplates(topic: string): void {
    this.templateTopics.add(topic);
  }

  private remove(claim: Stored<AnyClaim>): void {
    const { namespace, name, uid } = claim.metadata;
    const tracker = this.claimNamed(namespace, name);
    if (tracker?.claim.metadata.uid !== uid) return;
    const owner = controllerOf(claim)?.uid ?? "";
    if (this.extendedClaims.get(owner) === tracker) this.extendedClaims.delete(owner);
    this.claims.delete(keyOf(claim.metadata));
    this.doubts.forget(keyOf(claim.metadata));
    tracker.end();
    this.tell(topicOf("claim", namespace, name), true);
  }

  private tell(topic: string, mattersToTemplates: boolean): void {
    for (const subject of this.watchers.get(topic) ?? []) this.context.touch(subject);
    // Reading them again notes afresh what they depend on.
    if (mattersToTemplates && this.templateTopics.delete(topic))
      this.hooks.rereadTemplates(topic === DEFINITIONS ? undefined : topic.slice(topic.indexOf(" ") + 1));
  }

  private onDefinition(): void {
    this.definitionsVersion++;
    this.meanings = new WeakMap();
    this.areDefinitionsStale = true;
    this.hooks.passSoon();
  }

  private askForSelectors(): void {
    if (this.hasAskedForSelectors) return;
    const { activity, reportError } = this.context.runtime;
    this.hasAskedForSelectors = true;
    activity
      .during(loadSelectors().then((selectors) => this.followSlices(selectors)))
      .catch((error: unknown) => reportError("loading the compiler of device selectors", error));
  }

  private followSlices(selectors: Selectors): void {
    this.dialect.followSlices(selectors, (name, slice) => {
      this.context.engine.devices.setSlice(name, slice);
      this.hooks.passSoon();
    });
  }
}
