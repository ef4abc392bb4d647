import { type Command, InvalidArgumentError, Option } from "commander";
import { duration, wholeNumber } from "../flag-values.ts";
import { repeatable } from "../node-options.ts";

export interface JobOptions {
  readonly name?: string;
  /** Whole GPUs, or below 1 a share of one. */
  readonly gpus?: number;
  /** In bytes, as is `memory`. */
  readonly gpuMemory?: number;
  readonly gpuModel?: string;
  readonly cpus?: number;
  readonly memory?: number;
  readonly pods: number;
  readonly queue: string;
  /** In seconds. */
  readonly time?: number;
  readonly priority?: string;
  readonly array?: readonly number[];
  readonly after?: readonly string[];
  readonly retries?: number;
  readonly interactive?: boolean;
  readonly tty?: boolean;
  readonly image?: string;
}

const MOST_TASKS = 1000;
const MOST_GPUS = 1024;
const DECIMAL = /^(\d+\.?\d*|\.\d+)$/;

function gpuCount(text: string): number {
  const count = DECIMAL.test(text) ? Number(text) : Number.NaN;
  if (Number.isInteger(count) ? count <= MOST_GPUS : count >= 0.01 && count < 1) return count;
  throw new InvalidArgumentError(
    `It must be a whole number from 0 to ${MOST_GPUS}, or a share of one GPU such as 0.25.`,
  );
}

function cpuCount(text: string): number {
  const count = /^\d+m$/.test(text) ? Number.parseInt(text, 10) / 1000 : DECIMAL.test(text) ? Number(text) : 0;
  if (count >= 0.001 && count <= 1e6) return count;
  throw new InvalidArgumentError("It must be a number of cores, such as 8, 0.5 or 500m.");
}

/** A unit is required, and every spelling of it is binary, as memory is sold: `16g`, `16GB` and `16Gi` are the same. */
export function byteSize(text: string): number {
  const [, amount = "", unit = ""] = /^([\d.]+) ?([kmgt])i?b?$/i.exec(text) ?? [];
  const bytes = Math.ceil(
    (DECIMAL.test(amount) ? Number(amount) : 0) * 1024 ** (1 + "kmgt".indexOf(unit.toLowerCase())),
  );
  if (bytes >= 2 ** 20 && bytes <= Number.MAX_SAFE_INTEGER) return bytes;
  throw new InvalidArgumentError("It must be a size with a unit, such as 512Mi or 16Gi, and at least 1Mi.");
}

/** A count, or a list of numbers and of ranges with an optional step. */
export function taskIndexes(text: string): number[] {
  const indexes = new Set<number>();
  for (const part of /^\d+$/.test(text) ? [`0-${Number(text) - 1}`] : text.split(",")) {
    const [, first = "", last = first, step = "1"] = /^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$/.exec(part) ?? [];
    if (first === "" || Number(last) < Number(first))
      throw new InvalidArgumentError("It must be a count such as 10, or indexes such as 1-10, 0-20:5 or 1,3,7.");
    for (let index = Number(first); index <= Number(last); index += Number(step))
      if (indexes.add(index).size > MOST_TASKS)
        throw new InvalidArgumentError(`An array has at most ${MOST_TASKS} tasks.`);
  }
  return [...indexes];
}

function modelName(text: string): string {
  if (/^[\w .+-]{1,64}$/.test(text) && /[a-z0-9]/i.test(text)) return text;
  throw new InvalidArgumentError(
    "It must be part of a product's name, such as a100, or a MIG profile such as 1g.10gb.",
  );
}

export function withJobOptions(command: Command): Command {
  const alone = ["array", "retries"];
  return command
    .option("--name <name>", "the job's name (default: the command's, with a random ending)")
    .option("--gpus <n>", "GPUs for each pod, or a share of one such as 0.25", gpuCount)
    .option("--gpu-memory <size>", "with --gpus, the least that each must have; alone, a share of that size", byteSize)
    .option("--gpu-model <name>", "such as a100, or a MIG profile such as 1g.10gb", modelName)
    .option("--cpus <n>", "cores set aside for each pod", cpuCount)
    .option("--memory <size>", "memory set aside for each pod, which is killed if it uses more", byteSize)
    .option(
      "--pods <n>",
      "copies that start together or not at all, and get RANK and MASTER_ADDR",
      wholeNumber(1, 100_000),
      1,
    )
    .option("--queue <name>", "the queue", "default")
    .option("--time <duration>", "stop it after it has run this long, such as 90s or 2h", duration)
    .option("--priority <class|n>", "a PriorityClass, or a number; higher goes first")
    .option("--array <tasks>", "one job for each index, such as 10 or 1-10, given as BERTH_ARRAY_INDEX", taskIndexes)
    .addOption(repeatable("--after <job>", "start only once this job, or this whole array, has completed"))
    .option("--retries <n>", "run a pod that fails again, up to this many times", wholeNumber(0, 1000))
    .option("--image <name>", "run in this container image, with this folder mounted")
    .addOption(new Option("-i, --interactive", "pass on standard input, and wait").conflicts(alone))
    .addOption(new Option("-t, --tty", "give it a terminal, and wait; -it alone opens a shell").conflicts(alone));
}
