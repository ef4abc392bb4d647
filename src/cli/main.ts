// Declares the commands. Each loads its own code when it runs, so that starting costs little.
import { Argument, Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../api/errors.ts";
import { DEFAULT_KUBE_VERSION, KUBE_VERSIONS } from "../api/kube-version.ts";
import { DEFAULT_INSTALL_NAMESPACE } from "../operator/names.ts";
import { declareBackup } from "./backup-options.ts";
import { addExamples } from "./examples.ts";
import { exitCodeFor, Failure, OWN_FAILURE_CODE, USAGE_CODE } from "./exit-codes.ts";
import {
  countOrAll,
  duration,
  listenAddress,
  namespaceName,
  outputOption,
  runtimeConfig,
  trueOrFalse,
  wholeNumber,
} from "./flag-values.ts";
import { nodeOptions, repeatable } from "./node-options.ts";
import { queueOptions, withLongFlags } from "./queue-flags.ts";
import { withJobOptions } from "./submit/options.ts";
import { declareSimulate } from "./simulate-options.ts";
import { printableLines, say } from "./terminal.ts";

const DEFAULT_PORT = 7443;
const JOB_KINDS_HELP = "more kinds to queue by label: a file of rows, or the rows in brackets";
const KUBECONFIG_HELP = "use this cluster instead of the local `berth up`";
const OPERATOR_KUBECONFIG_HELP = "the cluster (default: $KUBECONFIG, the pod's own cluster, or ~/.kube/config)";
const NAME_HELP = "as `berth queue` shows it, or a pod's; KIND/NAME if two share it";
const FLEET_HELP = "a file, or a short form such as 64xa100-8 (64 nodes of 8 GPUs)";

const program = new Command("berth")
  .description("A queue and gang scheduler for batch and GPU work that speaks the Kubernetes API")
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride(({ exitCode }) => (exitCode === 0 ? process.exit(0) : fail(USAGE_CODE)))
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
  .showHelpAfterError("(add --help to see the usage)");

function clientCommand(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option("--kubeconfig <file>", KUBECONFIG_HELP)
    .option("-n, --namespace <name>", "the namespace", namespaceName);
}

function withNodeFlags(command: Command): Command {
  for (const option of nodeOptions()) command.addOption(option);
  return command;
}

function queueCommand(name: string, description: string): Command {
  const command = program.command(name).description(description).option("--job-kinds <file>", JOB_KINDS_HELP);
  for (const option of queueOptions()) command.addOption(option.helpGroup("Queue flags, as in MCAD:"));
  return command;
}

withNodeFlags(queueCommand("up", "run the control plane, with this machine as a node"))
  .option("--data-dir <dir>", "where state is kept (default: $XDG_DATA_HOME/berth)")
  .addOption(new Option("--in-memory", "keep nothing, and end all jobs on exit").conflicts("dataDir"))
  .option("--port <n>", "the loopback port; 0 takes any free one", wholeNumber(0, 65_535), DEFAULT_PORT)
  .addOption(
    repeatable("--bind-address <ip>", "also listen there, so that other machines can join; 0.0.0.0 is everywhere"),
  )
  .addOption(repeatable("--ingress-address <ip:port>", "route Ingresses there, in HTTP and HTTPS"))
  .addOption(repeatable("--metrics-bind-address <ip:port>", "serve /metrics there, without credentials"))
  .option(
    "--node-monitor-grace-period <duration>",
    "how long a node may be silent before it counts as lost (default: 50s)",
    duration,
  )
  .option(
    "--keep-finished-jobs <n|all>",
    "delete a job and its logs once n later ones have finished (default: 1000)",
    countOrAll,
  )
  .option("--write-kubeconfig <file>", "write a kubeconfig there once the server is ready")
  .option("--ui-port <n>", "the dashboard's loopback port (default: any free one)", wholeNumber(0, 65_535))
  .option("--no-ui", "serve no dashboard")
  .option("--no-host-node", "run no commands on this machine")
  .option("--simulate <fleet>", `add simulated nodes: ${FLEET_HELP}`)
  .option("--controllers <list>", "the controllers to run, such as '*,-nodelifecycle'", "*")
  .addOption(
    new Option("--kube-version <version>", "the Kubernetes to present; a data folder keeps its first")
      .choices(KUBE_VERSIONS)
      .default(DEFAULT_KUBE_VERSION),
  )
  .option("--runtime-config <list>", "extensions/v1beta1=true also serves that old API group", runtimeConfig)
  .option(
    "--service-cluster-ip-range <cidrs>",
    "addresses for Services, one range for each IP family (default: 10.96.0.0/16)",
  )
  .addOption(repeatable("--service-node-port-range <range>", "node ports for Services (default: 30000-32767)"))
  .action(async (options) => (await import("./commands/up.ts")).up(options));

withNodeFlags(program.command("node"))
  .description("run this machine's share of the work for a `berth up` elsewhere")
  .option("--join <url>", "the server; with the next two, as `berth node invite` prints them, and only the first time")
  .option("--token <token>", "admits one machine, for a short time")
  .option("--ca-hash <hash>", "identifies the server")
  .option("--node-name <name>", "the name to join under (default: the hostname)")
  .option("--data-dir <dir>", "where credentials and jobs' files are kept (default: $XDG_DATA_HOME/berth-node)")
  .action(async (options) => (await import("./commands/node.ts")).node(options))
  .command("invite")
  .description("on the server: print the line that adds a machine")
  .option("--kubeconfig <file>", "use this server instead of the local `berth up`")
  .option("--ttl <duration>", "how long its token lasts, up to 24h (default: 15m)", duration)
  .action(async (options) => (await import("./commands/node-invite.ts")).inviteNode(options));

const submit = withJobOptions(clientCommand("submit", "queue a command, to run in this folder and environment"))
  .argument("[command...]")
  .option("--wait", "stream its output and exit with its code; Ctrl-C cancels it")
  .passThroughOptions()
  .action(async (argv, options) => (await import("./commands/submit.ts")).submit(argv, options));

clientCommand("queue", "show what runs, what waits, and why")
  .addOption(outputOption("table"))
  .option("-a, --all", "list every ended job, not just the latest")
  .option("-w, --watch", "keep it up to date until Ctrl-C")
  .action(async (options) => (await import("./commands/queue.ts")).queue(options));

program
  .command("nodes")
  .description("show each node's GPUs: in use, idle, reserved or stranded")
  .option("--kubeconfig <file>", KUBECONFIG_HELP)
  .addOption(outputOption("table"))
  .action(async (options) => (await import("./commands/nodes.ts")).nodes(options));

clientCommand("ui", "print a link to the local dashboard, or with any flag serve one with your own rights")
  .option("--port <n>", "the loopback port (default: any free one)", wholeNumber(0, 65_535))
  .action(async (options) => (await import("./commands/ui.ts")).ui(options));

clientCommand("why", "say what a job lacks, whom it is behind, and when it should start")
  .argument("<name>", NAME_HELP)
  .addOption(outputOption("text"))
  .action(async (name, options) => (await import("./commands/why.ts")).why(name, options));

program
  .command("usage")
  .description("show GPU-hours by queue and user")
  .option("--kubeconfig <file>", KUBECONFIG_HELP)
  .addOption(outputOption("table"))
  .addOption(
    new Option("--export", "instead, print the ended jobs as a CSV for `berth simulate replay`").conflicts("output"),
  )
  .action(async (options) => {
    if (options.export) return (await import("./commands/usage-export.ts")).exportUsage(options);
    return (await import("./commands/usage.ts")).usage(options);
  });

clientCommand("logs", "print a job's output")
  .argument("<name>", NAME_HELP)
  .option("-f, --follow", "keep printing until it ends")
  .option("--tail <lines>", "start this many lines from the end", wholeNumber(0, Number.MAX_SAFE_INTEGER))
  .option("-c, --container <name>", "the container (default: the first)")
  .option("-p, --previous", "the run before the latest restart")
  .action(async (name, options) => (await import("./commands/logs.ts")).logs(name, options));

for (const [verb, description] of [
  ["cancel", "stop jobs and remove them, with their logs"],
  ["hold", "keep waiting jobs from starting; they keep their age"],
  ["release", "let held jobs start"],
] as const)
  clientCommand(verb, description)
    .argument("<name...>", NAME_HELP)
    .action(async (names, options) => (await import("./commands/steer.ts")).steerJobs(names, { verb }, options));

clientCommand("priority", "queue a job by another PriorityClass")
  .argument("<name>", NAME_HELP)
  .argument("<class>", "a PriorityClass, or a number")
  .action(async (name, className, options) =>
    (await import("./commands/steer.ts")).steerJobs([name], { verb: "priority", className }, options),
  );

program
  .command("user")
  .description("manage who may use a server")
  .command("add")
  .description("make a kubeconfig for a colleague")
  .argument("<name>")
  .option("--kubeconfig <file>", KUBECONFIG_HELP)
  .option("-n, --namespace <name>", "where --role and --host apply (default: a namespace of their name)")
  .option(
    "--role <name>",
    "bind this ClusterRole there, such as view, edit or admin (default: none; with --host, edit)",
  )
  .option("--host", "also let them run commands on the machines; it tells under which account")
  .option("--group <name...>", "their groups")
  .option("--days <n>", "how long the certificate lasts", wholeNumber(1, 3650), 365)
  .option("--output <file>", "write the kubeconfig there, readable by you alone (default: standard output)")
  .action(async (name, options) => (await import("./commands/user-add.ts")).addUser(name, options));

queueCommand("operator", "queue and place work on a Kubernetes cluster")
  .option("--kubeconfig <file>", OPERATOR_KUBECONFIG_HELP)
  .option("--master <url>", "the API server, in place of the kubeconfig's")
  .option(
    "--trust-wrapper-authors [bool]",
    "create any AppWrapper's items with the operator's rights, unchecked",
    trueOrFalse,
  )
  .option("--leader-elect [bool]", "dispatch only while holding a Lease", trueOrFalse, true)
  .option("--leader-elect-resource-namespace <name>", "where the Lease is kept (default: --namespace)", namespaceName)
  .option("--leader-elect-lease-duration <duration>", "how long a standby waits for a silent leader", duration, 15)
  .option("--namespace <name>", "where its Secrets and its Lease are kept", namespaceName, "kube-system")
  .option("--webhook-listen-addr <address>", "serve the webhook there, such as :9443", listenAddress)
  .addOption(repeatable("--scheduler-name <name>", "also place the pods that name this scheduler"))
  .option("--observe [bool]", "write nothing, and print what would be written", trueOrFalse)
  .addOption(
    new Option("--log-level <level>", "what to log").choices(["debug", "info", "warn", "error"]).default("info"),
  )
  .action(async (options) => (await import("./commands/operator.ts")).operator(options));

program
  .command("install")
  .description("print the operator's manifests, for `kubectl apply -f -`")
  .option("-n, --namespace <name>", "where the operator runs", namespaceName, DEFAULT_INSTALL_NAMESPACE)
  .addOption(repeatable("-f, --values <file>", "settings, as for the Helm chart"))
  .addOption(repeatable("--set <name=value>", "one setting, such as image=berth:1 or webhook.enabled=false"))
  .option("--crds", "the CustomResourceDefinitions and the admission policy that `berth operator` needs")
  .addOption(new Option("--systemd", "instead, a systemd unit for this machine").conflicts(["crds", "values", "set"]))
  .argument("[command...]", "with --systemd, after --: `up` (the default) or `node`, and its flags")
  .action(async (args: string[], options) => {
    if (options.systemd) return (await import("./systemd.ts")).printUnit(program, args);
    if (args.length > 0) throw new Failure("usage", "a command to run needs --systemd");
    return (await import("./commands/install.ts")).install(options);
  });

program
  .command("uninstall")
  .description("let running work finish, hand what waits to the default scheduler, and remove the operator")
  .option("--kubeconfig <file>", OPERATOR_KUBECONFIG_HELP)
  .option("-n, --namespace <name>", "where the operator runs", namespaceName, DEFAULT_INSTALL_NAMESPACE)
  .option("--job-kinds <file>", JOB_KINDS_HELP)
  .option("--timeout <duration>", "how long to wait for running work", duration, 240)
  .option("--force", "go on although some work still needs Berth")
  .option("--drain-only", "leave the operator installed")
  .option("--remove-webhook", "with --drain-only: remove the webhook that hands new jobs to Berth all the same")
  .action(async (options) => (await import("./commands/uninstall.ts")).uninstall(options));

program
  .command("convert")
  .description("bring manifests of extensions/v1beta1 and other removed versions up to today's API")
  .argument("[path...]", "files or folders; none, or -, is standard input")
  .option("--check", "change nothing; name what would change, and exit 1 if anything would")
  .addOption(new Option("--write", "replace the files instead of printing the result").conflicts("check"))
  .action(async (paths, options) => (await import("./commands/convert.ts")).convert(paths, options));

clientCommand("can-reach", "say whether NetworkPolicies let a connection through, and which of them decides")
  .argument("<from>", "[NAMESPACE/][KIND/]NAME of a pod, workload or Service, or an IP address")
  .argument("<to:port>", "the same, with a port's number or name, and perhaps /UDP or /SCTP")
  .addOption(
    new Option("-f, --filename <path>", "read this file or folder, or - for standard input, and no cluster; repeatable")
      .argParser((path: string, earlier: string[] | undefined) => [...(earlier ?? []), path])
      .conflicts("kubeconfig"),
  )
  .addOption(outputOption("text"))
  .addHelpText("after", "\nExit codes: 0 allowed, 1 denied, 2 an error, 3 it depends on the pod or its address.")
  .action(async (from, to, options) => (await import("./commands/can-reach.ts")).canReach(from, to, options));

declareBackup(program);
declareSimulate(program, FLEET_HELP);

program
  .command("demo")
  .description("watch a mix of gangs drain through a throwaway, simulated GPU fleet")
  .action(async () => (await import("./commands/demo.ts")).demo());

program
  .command("completion")
  .description("print a script that completes commands, flags and job names in your shell")
  .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
  .action(async (shell) => (await import("./completion.ts")).printScript(shell));

program
  .command("__complete", { hidden: true })
  .argument("[word...]")
  .action(async (words) => (await import("./completion.ts")).printCandidates(program, words));

// Commander's own `help` passes over a mistyped name in silence, and goes only one command deep.
program
  .command("help")
  .description("show a command's flags and examples")
  .argument("[command...]")
  .action(async (words: string[]) => {
    let command = program;
    for (const word of words) {
      const next = command.commands.find((each) => each.name() === word);
      // Parsing it gives the error, with the nearest name.
      if (next === undefined && command === program) await program.parseAsync(["--", word], { from: "user" });
      command = next ?? command;
    }
    command.help();
  });

addExamples(program);

/** While `submit` waits, the small codes are the job's. */
function fail(code: number): never {
  const { wait, interactive, tty } = submit.opts();
  process.exit((wait ?? interactive ?? tty) ? OWN_FAILURE_CODE : code);
}

// Losing the terminal must not end a server.
process.stderr.on("error", () => {});
// A reader that has seen enough, as `head` has, is no fault.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") say(`cannot write the output: ${error.message}`);
  process.exit(error.code === "EPIPE" ? 141 : 1);
});

await program.parseAsync(withLongFlags(program, process.argv.slice(2)), { from: "user" }).catch((error: unknown) => {
  say(messageOf(error));
  fail(exitCodeFor(error));
});
