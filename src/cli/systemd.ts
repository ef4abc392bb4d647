import { realpathSync } from "node:fs";
import { userInfo } from "node:os";
import type { Command } from "commander";
import { doorsOf } from "./doors.ts";
import { Failure } from "./exit-codes.ts";
import { defaultAgentDir, defaultDataDir } from "./local-servers.ts";
import { nodeSettingsOf } from "./node-flags.ts";

/** systemd reads `%` as a specifier everywhere, and C escapes inside quotes. */
function quote(text: string): string {
  const escaped = text
    .replace(/[\\"]/g, "\\$&")
    .replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replaceAll("%", "%%");
  if (text === ";") return "\\;";
  return /^[\w@+=:,./-]+$/.test(text) ? text : `"${escaped}"`;
}

/** Only a command's arguments have variables expanded in them. */
const argument = (text: string): string => quote(text.replaceAll("$", "$$$$"));

/** A system unit that runs Berth with these arguments as the caller would: their account, folder, PATH and Node. */
function unitFor(args: readonly string[]): string {
  const { uid, username } = userInfo();
  const program = [quote(process.execPath), argument(realpathSync(process.argv[1] ?? ""))];
  const environment = ["PATH", "XDG_DATA_HOME", "XDG_STATE_HOME"].flatMap((name) =>
    process.env[name] ? [`Environment=${quote(`${name}=${process.env[name]}`)}`] : [],
  );
  const isAgent = args[0] === "node";
  const name = isAgent ? "berth-node" : "berth";
  const folder = process.cwd();
  if (/\p{Cc}|[\s\\]$/u.test(folder)) throw new Error("systemd cannot name the current folder; run this from another");
  // Relative paths among the arguments must not quietly come to mean others; without any, the folder is not needed.
  const workingDir = args.some((arg) => /^--(data-dir|write-kubeconfig|simulate|job-kinds)(=|$)/.test(arg))
    ? folder
    : "/";
  const hasDataDir = args.some((arg) => /^--data-dir(=|$)/.test(arg));
  const dataDir = hasDataDir ? [] : ["--data-dir", isAgent ? defaultAgentDir() : defaultDataDir()];
  return `# Save as /etc/systemd/system/${name}.service, then:
#   systemctl daemon-reload && systemctl enable --now ${name}
[Unit]
Description=${isAgent ? "Berth node agent" : "Berth control plane"}
Wants=network-online.target
After=network-online.target

[Service]
Type=exec
User=${/^[a-z_][\w-]*$/i.test(username) ? username : uid}
WorkingDirectory=${workingDir.replaceAll("%", "%%")}
${environment.join("\n")}
ExecStart=${[...program, ...[...args, ...dataDir].map(argument)].join(" ")}
Restart=on-failure
RestartSec=2
# Jobs live in this unit's control group. They must survive its restart, and each other's running out of memory.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
LimitMEMLOCK=infinity

[Install]
WantedBy=multi-user.target
`;
}

/** The flags are checked now, since a unit with a bad one would only fail again and again. */
export async function printUnit(program: Command, given: readonly string[]): Promise<void> {
  const [name = "", ...flags] = given[0]?.startsWith("-") === false ? given : ["up", ...given];
  const command = program.commands.find((other) => other.name() === name);
  if (!command || !["up", "node"].includes(name))
    throw new Failure("usage", `a unit runs \`berth up\` or \`berth node\`, not ${name}`);
  const { operands, unknown } = command.parseOptions(flags);
  const [stray] = [...operands, ...unknown];
  if (stray !== undefined) throw new Failure("usage", `unknown option ${JSON.stringify(stray)} of \`berth ${name}\``);
  if (command.getOptionValue("inMemory"))
    throw new Failure("usage", "with --in-memory, jobs would not outlive a restart");
  await Promise.all([nodeSettingsOf(command.opts()), doorsOf(command.opts())]);
  process.stdout.write(unitFor([name, ...flags]));
}
