// Berth and its peer on one audited workload, one after the other. The last line is the ratio.
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { kubectlPath } from "../harness/binaries.ts";
import type { Figures } from "./fixtures.ts";
import { measureColdStart, measureWorkload, type Settings, workloads } from "./measure.ts";
import { type Mode, type Stack, startOurs, startPeer } from "./stacks.ts";

type Workload = keyof typeof workloads | "start";

interface Options extends Omit<Settings, "schedulerName"> {
  readonly only?: "berth" | "peer";
  readonly atLeast?: number;
}

const EMBEDDED_ONLY: readonly Workload[] = [
  "api",
  "start",
  "custom",
  "protobuf",
  "watchers",
  "selectors",
  "rollout",
  "namespace",
];

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("It must be a number above zero.");
  return Number(text);
}

async function race(mode: Mode, workload: Workload, options: Options): Promise<void> {
  if (mode === "operator" && EMBEDDED_ONLY.includes(workload)) {
    throw new Error(`${workload} measures the embedded control plane; use: embedded ${workload}`);
  }
  const side = async (label: string, start: () => Promise<Stack>, settings: Settings): Promise<Figures> => {
    const figures = await (workload === "start"
      ? measureColdStart(start)
      : measureWorkload(await start(), workload, settings));
    console.log(label, JSON.stringify({ workload, ...figures }));
    return figures;
  };
  const lacksPeer = workload === "gangs" && !process.env.KUEUE_BIN;
  if (lacksPeer && (options.only === "peer" || options.atLeast)) throw new Error("set KUEUE_BIN and KUEUE_CRDS");
  if (lacksPeer) console.log("peer  not run: set KUEUE_BIN and KUEUE_CRDS to race against Kueue");
  let theirs: Figures | undefined;
  if (options.only !== "berth" && !lacksPeer) {
    kubectlPath(); // Installs the real binaries before anything is timed.
    const settings: Settings = { ...options, schedulerName: "default-scheduler", queue: "kueue" };
    theirs = await side("peer ", () => startPeer(mode, workload), settings);
  }
  if (options.only === "peer") return;
  const ours = await side("berth", () => startOurs(mode, workload), { ...options, schedulerName: "berth" });
  if (theirs === undefined) return;
  const ratio = ours.rate / theirs.rate;
  const [ourMb, theirMb] = [ours, theirs].map((figures) => figures.schedulerPeakMb ?? figures.stackPeakMb);
  console.log(`${mode} ${workload}: ${ratio.toFixed(2)}x the peer's speed, in ${ourMb} MB against ${theirMb} MB`);
  if (ratio < (options.atLeast ?? 0)) throw new Error(`that is below ${options.atLeast}x`);
}

// Exiting, unlike dying of a signal, stops the servers and removes their folders.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

await program
  .name("npm run bench --")
  .addArgument(
    new Argument("[mode]", "berth up, or berth operator").choices(["embedded", "operator"]).default("embedded"),
  )
  .addArgument(new Argument("[workload]", "what to time").choices([...Object.keys(workloads), "start"]).default("pods"))
  .option("--scale <x>", "multiply the workload's size", positive, 1)
  .option("--seed <n>", "choose another mix of shapes", positive, 1)
  .addOption(new Option("--queue <kind>", "how gangs are submitted").choices(["berth", "appwrapper"]).default("berth"))
  .addOption(new Option("--only <side>", "measure one side alone").choices(["berth", "peer"]).conflicts("atLeast"))
  .option("--at-least <ratio>", "fail unless Berth is this many times as fast", positive)
  .action(race)
  .parseAsync()
  .catch((error: unknown) => program.error(error instanceof Error ? error.message : String(error)));
