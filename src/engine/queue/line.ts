import { Heap } from "../heap.ts";
import type { Refusal } from "../placer.ts";
import type { Account } from "../quota/account.ts";
import type { Entry } from "./entry.ts";
import type { Watch } from "./gauges.ts";

export type Member = Group | Entry;

/** Requests for the same thing that are charged alike. They nest as queues do, so one refusal sets many aside. */
export class Group {
  readonly key: Account | string;
  readonly parent: Group | undefined;
  /** Those that are not set aside, first in the queue first. */
  readonly members: Heap<Member>;
  readonly children = new Map<Account | string, Group>();
  head: Entry | undefined;
  /** No member is shorter. Some may have left since it was exact. */
  shortestMs = Infinity;
  /** Quota lets only members start that will have ended by then. */
  untilMs = Infinity;
  restrictedBy: Account | undefined;

  constructor(key: Account | string, parent: Group | undefined, compare: (a: Member, b: Member) => number) {
    this.key = key;
    this.parent = parent;
    this.members = new Heap(compare);
  }
}

/** All requests for the same thing. If one does not fit the nodes, none does. */
export class Line extends Group {
  /** Set once it has been refused. */
  refusal: Refusal | undefined;
  watches: readonly Watch<Line>[] = [];
  /** The reservation lets only members start that will have ended by then. */
  heldUntilMs = Infinity;
  /** A reservation has been looked for. */
  isVetted = false;
  /** While it is hopeless: the rule that would stop it even with room. */
  lastingRule: string | undefined;
}

export const headOf = (member: Member): Entry | undefined => (member instanceof Group ? member.head : member);
export const shortestOf = (member: Member): number => (member instanceof Group ? member.shortestMs : member.runMs);
export const mayFit = ({ watches }: Line): boolean => watches.every(({ gauge, count }) => gauge.room >= count);
