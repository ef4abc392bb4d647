import type { NodeSelector } from "../../api/types/core-v1.ts";
import type { DeviceToleration } from "../../api/types/resource-v1.ts";
import { type Consumption, nanosOf, shareOf } from "./capacity.ts";
import { type DeviceModel, qualified, type Traits } from "./device.ts";
import { interner } from "../../api/memo.ts";

/** One way to meet a request. */
export interface Alternative {
  /** `request` or `request/subrequest`. */
  readonly name: string;
  readonly className: string;
  readonly driver?: string | undefined;
  readonly classSelectors: readonly string[];
  readonly selectors: readonly string[];
  readonly count: number | "all";
  readonly isAdmin?: boolean | undefined;
  readonly tolerations?: readonly DeviceToleration[] | undefined;
  readonly capacity?: Readonly<Record<string, string>> | undefined;
}

export interface RequestModel {
  readonly name: string;
  /** Most wanted first. */
  readonly alternatives: readonly Alternative[];
}

export interface ConstraintModel {
  readonly kind: "matchAttribute" | "distinctAttribute";
  readonly attribute: string;
  /** The names of the alternatives that it binds. */
  readonly alternatives: readonly string[];
}

export interface ClaimRules {
  readonly requests: readonly RequestModel[];
  readonly constraints: readonly ConstraintModel[];
  readonly mostResults?: number | undefined;
  /** What a selector that fails at run time rules out. */
  readonly errorScope: "node" | "pod";
}

/** What a claim of either generation asks for, with its classes filled in. */
export interface ClaimModel extends ClaimRules {
  /** Equal for equal claims. */
  readonly key: string;
}

/** One of a pod's claims. */
export interface ClaimUse {
  /** Of the entry in the pod's spec. */
  readonly name: string;
  readonly claim: ClaimModel;
  /** Names one claim, which all its users share. Absent where each pod gets a claim of its own. */
  readonly id?: string | undefined;
}

/** One device, given to one request. */
export interface Pick {
  readonly request: string;
  readonly deviceId: string;
  readonly isAdmin?: boolean | undefined;
  readonly tolerations?: readonly DeviceToleration[] | undefined;
  /** Present for a share; otherwise it takes the whole device. */
  readonly consumed?: Consumption | undefined;
}

export interface Given extends Pick {
  readonly device: DeviceModel;
}

/** What a claim's status says that it has. */
export interface Allocation {
  readonly picks: readonly Pick[];
  readonly nodeSelector: NodeSelector | undefined;
}

/** A class whose devices an extended resource counts. */
export interface Backing {
  readonly alternative: Alternative;
  /** A claim can be written for it, so it serves nodes that do not advertise the resource too. */
  readonly isClaimable: boolean;
}

const intern = interner<ClaimModel>(4096);

/** Equal rules give the same object. */
export function claimModelOf(rules: ClaimRules): ClaimModel {
  const key = JSON.stringify(rules);
  return intern(key, () => ({ ...rules, key }));
}

/** For a claim whose devices Berth does not choose. */
export const NO_REQUESTS = claimModelOf({ requests: [], constraints: [], errorScope: "node" });

/** What the request takes of a device: nothing of one that is not shared. Undefined if the device is too small. */
export function consumptionOf({ capacity }: Alternative, traits: Traits): Consumption | undefined {
  const asked = new Map<string, bigint>();
  for (const [bare, text] of Object.entries(capacity ?? {})) {
    const [name, amount] = [qualified(traits.driver, bare), nanosOf(text)];
    if (amount > (traits.capacities.get(name)?.nanos ?? -1n)) return undefined;
    if (amount > (asked.get(name) ?? -1n)) asked.set(name, amount);
  }
  const consumed = new Map<string, bigint>();
  for (const [name, whole] of traits.isShared ? traits.capacities : []) {
    const share = shareOf(whole, asked.get(name));
    if (share === undefined || share > whole.nanos) return undefined;
    consumed.set(name, share);
  }
  return consumed;
}
