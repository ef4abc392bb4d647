/** MCAD's flags and environment variables, which `berth up` and `berth operator` share. */
import { type Command, Option } from "commander";
import { DEFAULT_QUEUE_SETTINGS as DEFAULTS, type QueueSettings } from "../model/queue-settings.ts";
import { listenAddress, type ListenAddress, trueOrFalse, wholeNumber } from "./flag-values.ts";

export interface QueueFlags {
  readonly preemption?: boolean;
  readonly dynamicPriority?: boolean;
  readonly quotaEnabled?: boolean;
  readonly headOfLineHoldingTime?: number;
  readonly dispatcher?: boolean;
  readonly agentConfigs?: string;
  readonly jobKinds?: string;
  /** False turns the probe off. */
  readonly healthProbeListenAddr?: ListenAddress | false;
}

const seconds = wholeNumber(0, 2 ** 31 - 1);

/** A chart leaves a variable empty when its value is not set. */
function option(flags: string, description: string, variable: string): Option {
  if (process.env[variable]) return new Option(flags, description).env(variable);
  return new Option(flags, `${description} (env: ${variable})`);
}

/** Taken so that a command line for MCAD works unchanged. */
const UNUSED = [
  // Waiting work is tried again as soon as it may fit, and never later.
  "--backofftime, --backoff-time <seconds>",
  "--quotaURL, --quota-url <url>",
  "--secure-port <n>",
  "--dispatchResourceReservationTimeout, --dispatch-resource-reservation-timeout <ms>",
  "--v <level>",
  "--logtostderr [bool]",
  "--alsologtostderr [bool]",
];

export function queueOptions(): Option[] {
  return [
    option("--preemption [bool]", "evict work of lower priority to make room", "PREEMPTION").argParser(trueOrFalse),
    option("--dynamicpriority, --dynamic-priority [bool]", "apply priorityslope", "DYNAMICPRIORITY").argParser(
      trueOrFalse,
    ),
    option("--quotaEnabled, --quota-enabled [bool]", "apply QuotaSubtrees", "QUOTA_ENABLED").argParser(trueOrFalse),
    option(
      "--headoflineholdingtime, --head-of-line-holding-time <seconds>",
      "how long nothing may pass a blocked head of the queue",
      "HEADOFLINEHOLDINGTIME",
    ).argParser(seconds),
    new Option(
      "--healthProbeListenAddr, --health-probe-listen-addr <address>",
      "serve /healthz and /readyz there, such as :8081; 0 serves nothing",
    ).argParser((text) => text !== "0" && text !== "" && listenAddress(text)),
    option("--dispatcher [bool]", "send AppWrappers to other clusters", "DISPATCHER_MODE").argParser(trueOrFalse),
    option(
      "--agentconfigs, --agent-configs <list>",
      "those clusters, as KUBECONFIG:NAME,…",
      "DISPATCHER_AGENT_CONFIGS",
    ),
    ...UNUSED.map((flags) => new Option(flags).hideHelp()),
  ];
}

/** Go reads `-name` as `--name`, and the commands that stand in for MCAD do too. */
export function withLongFlags(program: Command, args: readonly string[]): string[] {
  const { options = [] } = program.commands.find((command) => command.name() === args[0]) ?? {};
  const names = new Set(options.flatMap(({ short, long }) => [short, long]));
  if (!names.has("--quotaEnabled")) return [...args];
  return args.map((arg) => (names.has(`-${arg.split("=")[0]}`) ? `-${arg}` : arg));
}

export function queueSettingsOf(flags: QueueFlags): QueueSettings {
  const {
    preemption = DEFAULTS.preemption,
    dynamicPriority = DEFAULTS.dynamicPriority,
    quotaEnabled = DEFAULTS.quotaEnabled,
  } = flags;
  return {
    preemption,
    dynamicPriority,
    quotaEnabled,
    headOfLineHoldingMs:
      flags.headOfLineHoldingTime === undefined ? DEFAULTS.headOfLineHoldingMs : flags.headOfLineHoldingTime * 1000,
  };
}
