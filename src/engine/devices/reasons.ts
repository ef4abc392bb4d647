/** Says which request, selector or constraint keeps a pod from its devices, by running the code that decides. */
import type { Alternative, ClaimModel, ClaimUse } from "../../model/devices/claim.ts";
import type { Host } from "../inventory.ts";
import type { Need, NeedSet } from "../need.ts";
import type { Refusal } from "../placer.ts";
import { counted } from "../reasons.ts";
import type { DevicePlacer } from "./device-placer.ts";
import type { Devices } from "./devices.ts";
import { offerFor } from "./pose.ts";
import { quoted, screenOf } from "./screen.ts";
import type { Shelf } from "./stock.ts";
import { isTolerable, timesAvailable } from "./unit.ts";

const LEAD = "Insufficient devices";
const SEARCHING = "the search for its devices has not found an answer yet, and goes on";

/** How many devices pass each step, up to the first that leaves none. */
function funnelOf(alternative: Alternative, shelves: readonly Shelf[]): string {
  const { className, selectors, capacity, isAdmin } = alternative;
  const screen = screenOf(alternative);
  const all = [...new Set(shelves.flatMap(({ units }) => units))].map((unit) => ({
    unit,
    ...screen(unit.model.traits),
  }));
  const fitting = all.filter(({ consumed }) => consumed !== undefined);
  const tolerable = fitting.filter(({ unit }) => isTolerable(unit, alternative));
  const passing = (steps: number): number => all.filter(({ passed }) => passed >= steps).length;
  const steps: (readonly [number, string])[] = [
    [passing(1), `in class ${className}`],
    ...selectors.map((text, i) => [passing(i + 2), `passing ${quoted(text)}`] as const),
  ];
  const amounts = Object.entries(capacity ?? {}).map(([name, amount]) => `${amount} of ${name}`);
  if (amounts.length > 0) steps.push([fitting.length, `able to give ${amounts.join(" and ")}`]);
  if (tolerable.length < fitting.length) steps.push([tolerable.length, "without an untolerated taint"]);
  if (!isAdmin)
    steps.push([tolerable.filter(({ unit, consumed }) => timesAvailable(unit, consumed) > 0).length, "free"]);
  const last = steps.findIndex(([count]) => count === 0);
  const told = steps.slice(0, last < 0 ? undefined : last + 1).map(([count, step]) => `${count} ${step}`);
  return `of ${counted(all.length, "device")} on ${counted(shelves.length, "node")}, ${told.join(", ")}`;
}

/** Undefined if some node has enough for it. */
function shortageOf(alternative: Alternative, shelves: readonly Shelf[]): string | undefined {
  const offers = shelves.map((shelf) => offerFor(alternative, shelf));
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
    return `${LEAD}: no node has the devices for ${names.join(" and ")} together`;
  }

  funnelsOf(need: Need): string[] {
    return this.devices.allocator
      .openClaimsOf(need)
      .flatMap(({ name, claim }) =>
        claim.requests.flatMap(({ alternatives }) =>
          alternatives.map((each) => `claim "${name}", request "${each.name}": ${funnelOf(each, this.shelves)}`),
        ),
      );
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
    for (const { alternatives } of claim.requests) {
      const shortages = alternatives.map((alternative) => shortageOf(alternative, this.shelves));
      if (!shortages.includes(undefined)) return `, ${shortages.join("; or ")}`;
    }
    if (this.fitsSomewhere(claim)) return undefined;
    const funnels = claim.requests.flatMap(({ alternatives }) =>
      alternatives.map((each) => `request "${each.name}": ${funnelOf(each, this.shelves)}`),
    );
    return `: ${[this.conflictIn(claim), ...funnels].join("; ")}`;
  }

  private conflictIn(claim: ClaimModel): string {
    const { constraints, mostResults } = claim;
    const fitsWith = (count: number): boolean =>
      this.fitsSomewhere({ ...claim, constraints: constraints.slice(0, count) });
    const broken = fitsWith(0) ? constraints.find((_, i) => !fitsWith(i + 1)) : undefined;
    if (broken !== undefined) return `no node's free devices satisfy ${broken.kind} ${broken.attribute}`;
    if (this.fitsSomewhere({ ...claim, mostResults: undefined })) return `a claim can have only ${mostResults} devices`;
    return "no node can give all the devices at once";
  }

  private fitsSomewhere(claim: ClaimModel): boolean {
    return this.hosts.some((host) => this.devices.allocator.picksFor(claim, host) !== undefined);
  }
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
    if (room === 0) return inquiryFor(need).explainPod(need);
    if (room < count)
      return [`${LEAD}: enough for at most ${room} of ${count} pods`, ...inquiryFor(need).funnelsOf(need)].join("; ");
  }
  if (refusal === "searching") return SEARCHING;
  if (refusal !== "impossible" || concerned.length === 0) return undefined;
  const funnels = concerned.flatMap(({ need }) => inquiryFor(need).funnelsOf(need));
  const pods = sets.reduce((sum, { count }) => sum + count, 0);
  return [`${LEAD}: each of its ${pods} pods would fit alone, but not all together`, ...funnels].join("; ");
}
