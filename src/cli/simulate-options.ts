/** Declares `berth simulate`. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { outputOption, wholeNumber } from "./flag-values.ts";
import { repeatable } from "./node-options.ts";

const MOST_SEEDS = 1000;

function seeds(text: string): number[] {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
  const length = Number(last) - Number(first) + 1;
  if (length >= 1 && length <= MOST_SEEDS) return Array.from({ length }, (_, i) => Number(first) + i);
  throw new InvalidArgumentError(`It must be a whole number, or a range of up to ${MOST_SEEDS} such as 42-51.`);
}

function withOutputs(command: Command): Command {
  return command
    .addOption(new Option("--decimal <mark>", "the decimal mark, if the file leaves it open").choices([".", ","]))
    .addOption(outputOption("table"))
    .option("--csv <file>", "write a row for each job there")
    .option("--html <file>", "write a report with plots there");
}

export function declareSimulate(program: Command, fleetHelp: string): void {
  const simulate = program.command("simulate").description("run the scheduler on a trace, in virtual time");

  const replay = simulate
    .command("replay")
    .description("measure waits and utilization; several policies or fleets are compared")
    .argument("<trace>", "SWF, `sacct --parsable2` output, `berth usage --export` or a CSV; - is standard input")
    .addOption(repeatable("--fleet <fleet>", `${fleetHelp}; repeatable (default: as an SWF header says)`))
    .addOption(repeatable("--policy <list>", "default, fifo, easy or greedy, with commas between (default: default)"))
    .option("--queues <queues>", "a file of Queue manifests, a CSV of ratios, or ratios such as research=3,ops=1")
    .option("--preemption", "let jobs evict those of lower priority")
    .option("--columns <mapping>", "what a CSV's columns mean, such as submit=Queued,run=Minutes:m,gpus=Cards")
    .addOption(
      new Option("--date-order <order>", "how to read 01/02/2024, if the file leaves it open").choices(["dmy", "mdy"]),
    );
  withOutputs(replay).action(async (trace, options) =>
    (await import("./commands/simulate-replay.ts")).simulateReplay(trace, options),
  );

  const pack = simulate
    .command("pack")
    .description("offer pods until the fleet is full, and measure how much of its GPUs they get")
    .requiredOption("--nodes <fleet>", `a CSV of sn, cpu_milli, memory_mib, gpu and model; or ${fleetHelp}`)
    .requiredOption("--pods <csv>", "cpu_milli, memory_mib, num_gpu, gpu_milli and perhaps gpu_spec")
    .addOption(
      new Option("--seed <n>", "orders the pods; a range such as 42-51 runs each").argParser(seeds).default([42], "42"),
    )
    .option("--demand <percent>", "how much of the fleet's GPUs the pods ask for", wholeNumber(1, 1000), 130);
  withOutputs(pack).action(async (options) => (await import("./commands/simulate-pack.ts")).simulatePack(options));
}
