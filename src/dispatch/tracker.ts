import type { Stored } from "../api/object.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { Runtime } from "../client/runtime.ts";
import type { Next } from "../client/work-queue.ts";
import type { Decisions, Engine } from "../engine/engine.ts";
import type { JobKind } from "../model/job-kinds/table.ts";
import type { PodModel } from "../model/pod.ts";
import type { QueueSettings } from "../model/queue-settings.ts";
import type { Classes } from "../model/template.ts";
import type { Notary } from "./records.ts";
import type { TemplateReaders } from "./template-readers.ts";
import type { AuthorCheck } from "./wrapper-authors.ts";
import type { AsAuthor } from "./wrapper-items.ts";

/** Hears of each pass: what was decided, by which engine, and how long it took. */
export type PassListener = (decisions: Decisions, engine: Engine, seconds: number) => void;

/** What the parts of the dispatcher share. */
export interface Context {
  readonly runtime: Runtime;
  readonly engine: Engine;
  readonly notary: Notary;
  readonly classes: Classes;
  readonly readers: TemplateReaders;
  /** Where Berth keeps objects of its own. */
  readonly stateNamespace: string;
  readonly schedulerNames: readonly string[];
  readonly jobKinds: readonly JobKind[];
  readonly emptySlotLimitMs: number;
  readonly asAuthor: AsAuthor;
  readonly authors: AuthorCheck | undefined;
  readonly settings: QueueSettings;
  /** Nothing checks the submitter that a pod names, so it is not believed. */
  readonly doubtsPodSubmitters?: boolean | undefined;
  readonly onPass?: PassListener | undefined;
  /** Has the next pass feed it to the engine. */
  touch(subject: Subject): void;
}

/** The part of it that suffices to mirror a cluster into an engine. */
export type MirrorContext = Pick<Context, "runtime" | "engine" | "touch">;

/** Something that the engine is told about, and that may have to say why it waits. */
export interface Subject {
  readonly id: string;
  /** Tells the engine its current state. */
  feed(): void;
  /** Why it waits; undefined if it does not, or if that is not known yet. */
  reason(): string | undefined;
  /** The reason that its object shows now. */
  shownReason(): string | undefined;
  showReason(reason: string): Promise<void>;
}

export interface Member {
  readonly id: string;
  readonly pod: Stored<Pod>;
  /** Absent unless it holds room or is waiting for Berth to find some. */
  readonly model: PodModel | undefined;
}

/** Follows one workload of several pods through its life. */
export interface Tracker extends Subject {
  readonly members: Set<Member>;
  /** False once pods that still name it are on their own. */
  readonly holdsPods: boolean;
  /** None of its pods waits for another to run before it is made. */
  readonly makesPodsAtOnce?: boolean;
  /** It has no object of its own, so it is stopped by stopping its pods. */
  readonly isOnlyPods?: boolean;
  /** Sends it back to the queue, if it has an object of its own. */
  abandon?(cause: string): void;
  /** Once, at start: takes back what its record says that it holds. */
  restore(): void;
  /** The annotations to bind the pod with, or undefined while the admission is not yet stored. */
  clearanceFor(member: Member): Readonly<Record<string, string>> | undefined;
  /** Makes the next write that the engine's decision calls for. */
  reconcile(): Promise<Next>;
}

export const CLEARED: Readonly<Record<string, string>> = {};
