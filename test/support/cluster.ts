import { onTestFinished } from "vitest";
import { VirtualClock } from "../../src/api/virtual-clock.ts";
import { startControlPlane, type ControlPlaneOptions } from "../../src/cli/control-plane.ts";
import { connect } from "../../src/client/remote.ts";
import { FIRST_VERSION, type Journal, type SavedObject } from "../../src/store/journal.ts";
import type { Revision } from "../../src/store/revision.ts";
import { frozen } from "../api/frozen.ts";

export const START_MS = Date.parse("2030-01-01T00:00:00Z");

/** A disk in memory. Give the same one to a second cluster to restart; set `failure` to make commits fail. */
export class TestJournal implements Journal {
  savedVersion = FIRST_VERSION;
  failure: Error | undefined;
  /** Every revision committed, in order. */
  readonly written: Revision[] = [];
  private readonly saved = new Map<number, SavedObject>();

  savedObjects() {
    return [...this.saved.values()];
  }

  async commit(revisions: readonly Revision[]) {
    if (this.failure) throw this.failure;
    for (const revision of revisions) {
      const { table, slot, object } = revision;
      // Stored objects are shared by reference, so any change to one is a fault.
      frozen(object);
      if (revision.isDeletion) this.saved.delete(slot);
      else this.saved.set(slot, { table, slot, object: structuredClone(object) });
      this.savedVersion = revision.version;
      this.written.push(revision);
    }
  }

  async close() {}
}

/**
 * The control plane of `berth up`, in memory and on a virtual clock. It stops with the test that started it
 * (in a hook, pass `keep` and stop it yourself). What its parts report as faults collects in `errors`.
 */
export async function testCluster({
  keep = false,
  ...options
}: Partial<ControlPlaneOptions> & { keep?: boolean; clock?: VirtualClock } = {}) {
  const clock = options.clock ?? new VirtualClock(START_MS);
  const journal = options.journal ?? (options.dataDir ? undefined : new TestJournal());
  const errors: string[] = [];
  const reportError = (doing: string, error: unknown) => void errors.push(`${doing}: ${(error as Error).stack}`);
  const plane = await startControlPlane({ reportError, ...options, journal, clock });
  const remotes: ReturnType<typeof connect>[] = [];
  const stop = async () => {
    for (const remote of remotes) remote.close();
    await plane.stop();
  };
  if (!keep) onTestFinished(stop);
  const advance = (spanMs: number) => clock.advance(spanMs, () => plane.settle());
  await plane.settle();
  return {
    ...plane,
    clock,
    journal: journal as TestJournal,
    errors,
    advance,
    stop,
    /** The same cluster over HTTP. */
    remote: (kubeconfig = plane.kubeconfig) => remotes[remotes.push(connect(kubeconfig)) - 1],
  };
}

export type TestCluster = Awaited<ReturnType<typeof testCluster>>;
