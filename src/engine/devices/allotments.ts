import { compileNodeSelector, type NodeMatcher } from "../../api/node-affinity.ts";
import type { Allocation, Pick } from "../../model/devices/claim.ts";
import { nodeSelectorOf } from "../../model/devices/device.ts";
import type { Stock } from "./stock.ts";

/**
 * The devices of one claim. Slots hold it from the decision on, and the claim holds it from just before its
 * allocation is written until it is seen without one. The devices are charged once, for as long as anything holds it.
 */
export interface Allotment {
  readonly picks: readonly Pick[];
  reaches: NodeMatcher;
  claimId: string | undefined;
  /** The claim's status shows it, or a write that would is on its way. */
  isStored: boolean;
  /** Pods name its claim, so it stays that claim's between allocations. */
  isShared: boolean;
  /** Somebody else has allocated its claim differently. */
  isVoid: boolean;
  holders: number;
}

/** The devices of one slot. */
export interface Kit {
  /** In the order of the shape's claims. A gap is a bound pod's claim whose allocation has not been seen. */
  readonly claims: (Allotment | undefined)[];
  /** For its extended resources. */
  counted: Allotment | undefined;
}

export const allotmentsIn = (kit: Kit | undefined): Allotment[] =>
  kit === undefined ? [] : [...kit.claims, kit.counted].filter((allotment) => allotment !== undefined);

const textOf = (picks: readonly Pick[]): string =>
  picks
    .map(
      ({ isAdmin = false, deviceId, consumed }) =>
        `${isAdmin} ${deviceId} ${[...(consumed ?? [])].map(String).sort().join()}`,
    )
    .sort()
    .join();

export class Allotments {
  /** Claims whose devices have come free or been given by somebody else. */
  changedClaims = new Set<string>();
  private readonly byClaim = new Map<string, Allotment>();
  private readonly stock: Stock;

  constructor(stock: Stock) {
    this.stock = stock;
  }

  of(claimId: string | undefined): Allotment | undefined {
    return claimId === undefined ? undefined : this.byClaim.get(claimId);
  }

  values(): Iterable<Allotment> {
    return this.byClaim.values();
  }

  /** Nothing is charged until it is held. */
  plan(picks: readonly Pick[], node: string, claimId?: string): Allotment {
    const devices = picks.flatMap(({ deviceId }) => this.stock.unitNamed(deviceId)?.model ?? []);
    let matcher: NodeMatcher | undefined;
    const reaches: NodeMatcher = (other) =>
      other.name === node || (matcher ??= compileNodeSelector(nodeSelectorOf(devices, node)))(other);
    return this.create(picks, reaches, claimId, claimId !== undefined);
  }

  hold(allotment: Allotment, isNews = false): Allotment {
    if (allotment.holders++ === 0) this.stock.charge(allotment.picks, 1, isNews);
    return allotment;
  }

  /** `isNews` is false for a hold that was only tried. */
  drop(allotment: Allotment, isNews: boolean): void {
    if (--allotment.holders > 0 || allotment.isVoid) return;
    this.stock.charge(allotment.picks, -1, isNews);
    if (allotment.claimId === undefined) return;
    this.byClaim.delete(allotment.claimId);
    if (isNews) this.changedClaims.add(allotment.claimId);
  }

  /** It is about to be written to the claim. False if either is still tied to another. */
  store(allotment: Allotment, claimId: string): boolean {
    if ((this.byClaim.get(claimId) ?? allotment) !== allotment || allotment.isVoid) return false;
    if (allotment.isStored) return allotment.claimId === claimId;
    allotment.isStored = true;
    allotment.claimId = claimId;
    this.byClaim.set(claimId, this.hold(allotment));
    return true;
  }

  /** Takes what the claim's status says. Returns the allotments whose holders must look again. */
  observe(claimId: string, allocation: Allocation | undefined): Allotment[] {
    const old = this.byClaim.get(claimId);
    if (allocation === undefined) return old?.isStored ? [this.unstore(old, claimId)] : [];
    const isSame = old !== undefined && textOf(old.picks) === textOf(allocation.picks);
    if (isSame && old.isStored) return [];
    this.changedClaims.add(claimId);
    const reaches = compileNodeSelector(allocation.nodeSelector);
    if (isSame) {
      old.reaches = reaches;
      this.store(old, claimId);
      return [old];
    }
    if (old !== undefined) {
      old.isVoid = true;
      this.stock.charge(old.picks, -1, true);
    }
    const fresh = this.hold(this.create(allocation.picks, reaches, claimId, false), true);
    fresh.isStored = true;
    return old ? [old, fresh] : [fresh];
  }

  private unstore(allotment: Allotment, claimId: string): Allotment {
    allotment.isStored = false;
    // Where an outside driver chose the devices, it may choose differently next time.
    if (allotment.picks.length === 0) allotment.reaches = () => true;
    this.changedClaims.add(claimId);
    if (!allotment.isShared) {
      allotment.claimId = undefined;
      this.byClaim.delete(claimId);
    }
    this.drop(allotment, true);
    return allotment;
  }

  private create(
    picks: readonly Pick[],
    reaches: NodeMatcher,
    claimId: string | undefined,
    isShared: boolean,
  ): Allotment {
    const allotment = { picks, reaches, claimId, isShared, isStored: false, isVoid: false, holders: 0 };
    if (claimId !== undefined) this.byClaim.set(claimId, allotment);
    return allotment;
  }
}
