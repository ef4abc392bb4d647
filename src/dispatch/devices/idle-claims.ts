import { ignoreNotFound } from "../../api/errors.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import type { MirrorContext } from "../tracker.ts";
import type { ClaimTracker } from "./claim-tracker.ts";

/** Claims that have devices and no consumer. One that keeps waiting work off a node with room gives its devices up. */
export class IdleClaims {
  private readonly claims = new Map<string, ClaimTracker>();
  private readonly queue: WorkQueue;
  private readonly context: MirrorContext;

  constructor(context: MirrorContext) {
    this.context = context;
    this.queue = new WorkQueue(context.runtime, {
      name: "the devices of claim",
      reconcile: async (id) => {
        const frees = (): boolean => this.inTheWay((other) => other === id).length > 0;
        await this.claims.get(id)?.withdraw(undefined, frees).catch(ignoreNotFound);
      },
    });
  }

  note(tracker: ClaimTracker): void {
    if (tracker.isIdle) this.claims.set(tracker.id, tracker);
    else this.claims.delete(tracker.id);
  }

  /** After each pass. */
  follow(): void {
    if (this.claims.size > 0) for (const id of this.inTheWay(() => true)) this.queue.add(id);
  }

  private inTheWay(concerns: (claimId: string) => boolean): string[] {
    return this.context.engine.claimsInTheWay((id) => this.claims.has(id) && concerns(id));
  }
}
