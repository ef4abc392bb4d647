import { messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { pods } from "../../api/resources.ts";
import { compileRequirements, type LabelMatcher, parseLabelSelector, type Requirement } from "../../api/selector.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Informer, Informers } from "../../client/informer.ts";
import { byLabel, filingOf } from "../shared/selection.ts";
import type { Failure } from "./metrics.ts";

interface Claim {
  readonly name: string;
  readonly filing: string;
  readonly matches: LabelMatcher;
}

/** The pods that each autoscaler goes by. Two that share a pod would fight, so neither acts. */
export class Territories {
  private readonly pods: Informer<Pod>;
  /** By the autoscaler's uid. */
  private readonly claims = new Map<string, Claim>();
  /** Filed as `byLabel` files the pods that they could match. */
  private readonly filed = new Map<string, Set<Claim>>();

  constructor(informers: Informers) {
    this.pods = informers.of(pods);
  }

  get synced(): Promise<unknown> {
    return this.pods.synced;
  }

  claim(autoscaler: Stored, selector: string): Stored<Pod>[] | Failure {
    this.release(autoscaler);
    if (selector === "") return { reason: "InvalidSelector", message: "the target's scale has no selector" };
    let requirements: Requirement[];
    try {
      requirements = parseLabelSelector(selector);
    } catch (error) {
      return { reason: "InvalidSelector", message: `the target's selector cannot be read: ${messageOf(error)}` };
    }
    const { namespace = "", name, uid } = autoscaler.metadata;
    const index = this.pods.index(byLabel);
    const filing = requirements
      .flatMap(({ key, operator, values: [value, ...more] = [] }) =>
        ["In", "=", "=="].includes(operator) && value !== undefined && more.length === 0
          ? [filingOf(namespace, key, value)]
          : [],
      )
      .reduce((best, other) => (index.get(other).size <= index.get(best).size ? other : best), namespace);
    const claim = { name, filing, matches: compileRequirements(requirements) };
    this.claims.set(uid, claim);
    this.filed.set(filing, (this.filed.get(filing) ?? new Set<Claim>()).add(claim));

    const chosen = [...index.get(filing).values()].filter((pod) => claim.matches(pod.metadata.labels));
    const claimants = new Set([name]);
    for (const pod of chosen)
      for (const place of byLabel(pod))
        for (const other of this.filed.get(place) ?? [])
          if (other.matches(pod.metadata.labels)) claimants.add(other.name);
    if (claimants.size === 1) return chosen;
    const message = `pods that match ${selector} are sized by several autoscalers: ${[...claimants].sort().join(", ")}`;
    return { reason: "AmbiguousSelector", message };
  }

  release({ metadata: { uid } }: Stored): void {
    const claim = this.claims.get(uid);
    if (claim === undefined) return;
    this.claims.delete(uid);
    const others = this.filed.get(claim.filing);
    if (others?.delete(claim) && others.size === 0) this.filed.delete(claim.filing);
  }
}
