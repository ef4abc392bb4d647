import type { Stored } from "../api/object.ts";
import type { Revision } from "./revision.ts";

export interface SavedObject {
  readonly table: string;
  readonly slot: number;
  readonly object: Stored;
}

/** Where the store makes its writes durable. */
export interface Journal {
  /** The version of the last commit before this start. */
  readonly savedVersion: number;
  savedObjects(): Iterable<SavedObject>;
  /** Saves all of the revisions or none, and resolves once they would survive a power cut. One call at a time. */
  commit(revisions: readonly Revision[]): Promise<void>;
  close(): Promise<void>;
}

/** Version 0 means "any" to clients, so an empty store starts at 1. */
export const FIRST_VERSION = 1;

/** Saves nothing. */
export const memoryJournal: Journal = {
  savedVersion: FIRST_VERSION,
  savedObjects: () => [],
  commit: () => Promise.resolve(),
  close: () => Promise.resolve(),
};
