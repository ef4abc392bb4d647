import { execFile } from "node:child_process";
import { hasCode } from "../../../api/errors.ts";
import type { GpuFacts } from "../../../model/devices/nvidia.ts";

/** A card, or one MIG instance of it. CUDA accepts its uuid, which unlike an index is the same in every ordering. */
export type Gpu = GpuFacts;

export interface Survey {
  readonly gpus: readonly Gpu[];
  /** Every card that answered, with those that are split and so offer no GPU of their own. */
  readonly cards: readonly string[];
  /** Why the list may be incomplete. */
  readonly fault?: string | undefined;
}

const CSV = "--format=csv,noheader,nounits";
const TIMEOUT_MS = 20_000;
const MIB_PER_GB = 1e9 / 2 ** 20;

const rowsOf = (csv: string): string[][] =>
  csv
    .split("\n")
    .filter((line) => line.startsWith("GPU-"))
    .map((line) => line.trim().split(/, */));

/** `550.54.15`, `525.60` and `8.0` become versions of three plain numbers. */
function versionOf(text = ""): string | undefined {
  return /^\d+\.\d+(\.\d+)?$/.test(text) ? [...text.split("."), "0"].slice(0, 3).map(Number).join(".") : undefined;
}

/** Reads `nvidia-smi -L`, in which a card's instances follow it. */
function instancesOf(listing: string): { uuid: string; profile: string; parentUuid: string }[] {
  let parentUuid = "";
  return [...listing.matchAll(/^\s*(?:GPU \d+:|MIG (\S+) +Device +\d+:).*\(UUID: ([^\s),]+)\)/gm)].flatMap(
    ([, profile, uuid = ""]) => {
      if (profile) return [{ uuid, profile, parentUuid }];
      parentUuid = uuid;
      return [];
    },
  );
}

/** Takes what the three calls of `surveyGpus` print. */
export function parseSurvey(cardsCsv: string, detailsCsv: string, listing: string): Survey {
  const details = new Map(rowsOf(detailsCsv).map(([uuid, ...rest]) => [uuid, rest]));
  const instances = instancesOf(listing);
  const rows = rowsOf(cardsCsv);
  const gpus = rows.flatMap(([uuid = "", memory, ...name]): Gpu[] => {
    const [migMode, driverVersion, computeCapability] = details.get(uuid) ?? [];
    const card = {
      product: name.join(", "),
      driverVersion: versionOf(driverVersion),
      computeCapability: versionOf(computeCapability),
    };
    const own = instances.filter(({ parentUuid }) => parentUuid === uuid);
    if (own.length === 0 && migMode !== "Enabled") return [{ ...card, uuid, memoryMib: Number(memory) || undefined }];
    return own.map(({ uuid: id, ...mig }) => {
      // The profile's name rounds the size up to whole GiB, so it is read as the smaller GB.
      const gb = Number(/(\d+)gb/.exec(mig.profile)?.[1]);
      return { ...card, uuid: id, mig, memoryMib: Math.floor(gb * MIB_PER_GB) || undefined };
    });
  });
  return { gpus, cards: rows.map(([uuid = ""]) => uuid) };
}

/** What it printed counts even if it fails, as it does when one card of several is lost. */
function ask(...args: string[]): Promise<{ output: string; fault?: string }> {
  return new Promise((resolve) => {
    // A process that is stuck in the driver cannot be killed, so its end is not waited for.
    const timer = setTimeout(resolve, TIMEOUT_MS, { output: "", fault: "nvidia-smi did not answer" }).unref();
    execFile("nvidia-smi", args, { timeout: TIMEOUT_MS }, (error, output, errors) => {
      clearTimeout(timer);
      const remark = `${errors}\n${output}`.split("\n").find((line) => line.trim() && !line.startsWith("GPU"));
      const fault = hasCode(error, "ENOENT") ? NOT_INSTALLED : `nvidia-smi failed: ${remark ?? error?.message}`;
      resolve(error ? { output, fault } : { output });
    });
  });
}

export const NOT_INSTALLED = "nvidia-smi is not installed";

export async function surveyGpus(): Promise<Survey> {
  const cards = await ask("--query-gpu=uuid,memory.total,name", CSV);
  if (rowsOf(cards.output).length === 0) return { gpus: [], cards: [], fault: cards.fault };
  // Drivers before 510 lack these fields, and refuse the whole query.
  const [details, listing] = await Promise.all([
    ask("--query-gpu=uuid,mig.mode.current,driver_version,compute_cap", CSV),
    ask("-L"),
  ]);
  return { ...parseSurvey(cards.output, details.output, listing.output), fault: cards.fault ?? listing.fault };
}
