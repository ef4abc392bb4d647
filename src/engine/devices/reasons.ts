/** Says which request, selector or constraint keeps a pod from its devices, by running the code that decides. */
import type { Alternative, ClaimModel, ClaimUse } from "../../model/devices/claim.ts";
import { makeShape } from "../../model/shape.ts";
import type { Host } from "../inventory.ts";
import type { Need, NeedSet } from "../need.ts";
import type { Refusal } from "../placer.ts";
import { counted } from "../reasons.ts";
import type { DevicePlacer } from "./device-placer.ts";
import type { Devices } from "./devices.ts";
import { likenessFor } from "./likeness.ts";
import { offerFor } from "./pose.ts";
import { quoted, screenOf } from "./screen.ts";
import type { Shelf } from "./stock.ts";
import { isTolerable, timesAvailable } from "./unit.ts";

const LEAD = "Insufficient devices";
const MOST_FUNNELS = 4;
const SEARCHING = "the search for its devices has not found an answer yet, and goes on";

/** How many devices pass each step, up to the first that leaves none. */
function funnelOf(alternative: Alternative, shelves: readonly Shelf[]): string {
  const { className, selectors, capacity, isAdmin } = alternative;
  const screen = screenOf(alternative);
  const stoppedAfter = Array.from({ length: selectors.length + 3 }, () => 0);
  const count = { all: 0, tolerable: 0, free: 0 };
  for (const unit of new Set(shelves.flatMap(({ units }) => units))) {
    const { passed, consumed } = screen(unit.model.traits);
    count.all++;
    stoppedAfter[passed] = (stoppedAfter[passed] ?? 0) + 1;
    if (consumed === undefined || !isTolerable(unit, alternative)) continue;
    count.tolerable++;
    if (timesAvailable(unit, consumed) > 0) count.free++;
  }
  const passing = (steps: number): number => stoppedAfter.slice(steps).reduce((sum, devices) => sum + devices, 0);
  const fitting = passing(selectors.length + 2);
  const steps: (readonly [number, string])[] = [
    [passing(1), `in class ${className}`],
    ...selectors.map((text, i) => [passing(i + 2), `passing ${quoted(text)}`] as const),
  ];
  const amounts = Object.entries(capacity ?? {}).map(([name, amount]) => `${amount} of ${name}`);
  if (amounts.length > 0) steps.push([fitting, `able to give ${amounts.join(" and ")}`]);
  if (count.tolerable < fitting) steps.push([count.tolerable, "without an untolerated taint"]);
  if (!isAdmin) steps.push([count.free, "free"]);
  const last = steps.findIndex(([devices]) => devices === 0);
  const told = steps.slice(0, last < 0 ? undefined : last + 1).map(([devices, step]) => `${devices} ${step}`);
  return `of ${counted(count.all, "device")} on ${counted(shelves.length, "node")}, ${told.join(", ")}`;
}

/** Undefined if some node has enough for it. */
function shortageOf(alternative: Alternative, unlike: readonly Shelf[], shelves: readonly Shelf[]): string | undefined {
  const offers = unlike.map((shelf) => offerFor(alternative, shelf));
  if (offers.some(({ count, candidates }) => candidates.length >= count)) return undefined;
  const { name, count } = alternative;
  const most = offers.reduce((highest, { candidates }) => Math.max(highest, candidates.length), 0);
  const wanted = count === "all" ? "all of a node's matching devices" : counted(count, "device");
  const notes = [
    most > 0 && (count === "all" ? "but no node has all of its own free" : `but at most ${most} on any node`),
    offers.find(({ error }) => error !== undefined)?.error,
    shelves.find(({ fault }) => fault !== undefined)?.fault,
  ].filter((note) => typeof note === "string");
  return [`request "${name}" needs ${wanted}: ${funnelOf(alternative, shelves)}`, ...notes].join("; ");
}

class Inquiry {
  private readonly shelves: readonly Shelf[];
  private readonly devices: Devices;
  private readonly hosts: readonly Host[];

  constructor(devices: Devices, hosts: readonly Host[]) {
    this.devices = devices;
    this.hosts = hosts;
    this.shelves = hosts.map((host) => devices.allocator.shelfOf(host));
  }

  /** Why not even one pod fits. */
  explainPod(need: Need): string {
    for (const use of need.shape.claims) {
      const cause = this.explainClaim(use);
      if (cause !== undefined) return `${LEAD}: claim "${use.name}"${cause}`;
    }
    const names = [...need.shape.claims, ...this.devices.counts.backedPartsOf(need)].map(({ name }) => `"${name}"`);
    return `${LEAD}: no node can give the devices for ${names.join(" and ")} all at once`;
  }

  funnelsOf(need: Need): string[] {
    const open = this.devices.allocator.openClaimsOf(need).slice(0, MOST_FUNNELS);
    return open.flatMap(({ name, claim }) => this.funnelsIn(claim).map((funnel) => `claim "${name}", ${funnel}`));
  }

  private explainClaim({ claim, id }: ClaimUse): string | undefined {
    const { allocator, allotments } = this.devices;
    const allotment = allotments.of(id);
    if (allotment !== undefined) {
      if (this.hosts.some(({ model }) => allocator.admits(allotment, model))) return undefined;
      return this.hosts.some(({ model }) => model && allotment.reaches(model))
        ? " has a device with an untolerated NoExecute taint"
        : ` has its devices already, and no node that reaches them is allowed and has room`;
    }
    const likeness = likenessFor([claim]);
    const hosts = [...new Map(this.hosts.map((host) => [likeness(allocator.shelfOf(host)), host])).values()];
    const unlike = hosts.map((host) => allocator.shelfOf(host));
    const fitsWith = (change: Partial<ClaimModel>): boolean =>
      hosts.some((host) => allocator.picksFor({ ...claim, ...change }, host) !== undefined);
    for (const { alternatives } of claim.requests) {
      const shortages = alternatives.map((alternative) => shortageOf(alternative, unlike, this.shelves));
      if (!shortages.includes(undefined)) return `, ${shortages.join("; or ")}`;
    }
    return fitsWith({}) ? undefined : `: ${[conflictIn(claim, fitsWith), ...this.funnelsIn(claim)].join("; ")}`;
  }

  private funnelsIn({ requests }: ClaimModel): string[] {
    const told = requests.flatMap(({ alternatives }) => alternatives).slice(0, MOST_FUNNELS);
    return told.map((alternative) => `request "${alternative.name}": ${funnelOf(alternative, this.shelves)}`);
  }
}

/** Finds what is to blame by seeing what the claim would fit without. */
function conflictIn(
  { constraints, mostResults }: ClaimModel,
  fitsWith: (change: Partial<ClaimModel>) => boolean,
): string {
  const fitsWithFirst = (count: number): boolean => fitsWith({ constraints: constraints.slice(0, count) });
  const broken = fitsWithFirst(0) ? constraints.find((_, i) => !fitsWithFirst(i + 1)) : undefined;
  if (broken !== undefined) return `no node's free devices satisfy ${broken.kind} ${broken.attribute}`;
  if (fitsWith({ mostResults: undefined })) return `a claim can have only ${mostResults} devices`;
  return "no node can give all the devices at once";
}

/** Pods that each name a claim of their own have different shapes, and yet the same reason. */
const podReasons = new WeakMap<Devices, { readonly version: number; readonly byKey: Map<string, string> }>();

function explainPod(need: Need, placer: DevicePlacer, devices: Devices): string {
  const { version, allotments } = devices;
  const known = podReasons.get(devices);
  const byKey = known?.version === version ? known.byKey : new Map<string, string>();
  const { requests, constraints, claims } = need.shape;
  const { key } = makeShape(
    requests,
    constraints,
    claims.map((use) => (allotments.of(use.id) ? use : { ...use, id: undefined })),
  );
  const reason = byKey.get(key) ?? new Inquiry(devices, [...placer.hostsWithRoom(need)]).explainPod(need);
  podReasons.set(devices, { version, byKey: byKey.set(key, reason) });
  return reason;
}

/** For sets whose other resources would fit. Undefined if their devices would too. */
export function explainDevices(
  sets: readonly NeedSet[],
  refusal: Refusal,
  placer: DevicePlacer,
  devices: Devices,
): string | undefined {
  const concerned = sets.filter(({ need }) => devices.concerns(need));
  const inquiryFor = (need: Need): Inquiry => new Inquiry(devices, [...placer.hostsWithRoom(need)]);
  for (const { need, count } of concerned) {
    const error = placer.selectorErrorOf(need);
    if (error !== undefined) return error;
    const room = placer.deviceRoomFor(need, count);
    if (room === 0) return explainPod(need, placer, devices);
    if (room < count)
      return [`${LEAD}: enough for at most ${room} of ${count} pods`, ...inquiryFor(need).funnelsOf(need)].join("; ");
  }
  if (refusal === "searching") return SEARCHING;
  if (refusal !== "impossible" || concerned.length === 0) return undefined;
  const funnels = concerned.flatMap(({ need }) => inquiryFor(need).funnelsOf(need));
  const pods = sets.reduce((sum, { count }) => sum + count, 0);
  return [`${LEAD}: each of its ${pods} pods would fit alone, but not all together`, ...funnels].join("; ");
}
