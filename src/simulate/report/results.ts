/** What a command has found, as every kind of output takes it. */
import type { Measures } from "../measures.ts";
import type { Packing } from "../pack.ts";
import type { Replay } from "../replay.ts";
import type { SimulatedFleet } from "../shapes.ts";
import type { Skipped } from "../trace.ts";

export interface Run extends Replay {
  readonly policy: string;
  readonly fleetName: string;
  readonly fleet: SimulatedFleet;
  readonly measures: Measures;
  /** What tells it from the runs that it is compared with. */
  readonly label: string;
}

interface Results {
  /** The file's name, without its folder. */
  readonly source: string;
  readonly skipped: readonly Skipped[];
}

export interface ReplayResults extends Results {
  readonly format: string;
  readonly runs: readonly Run[];
}

export interface PackResults extends Results {
  readonly fleet: SimulatedFleet;
  readonly packings: readonly Packing[];
}
