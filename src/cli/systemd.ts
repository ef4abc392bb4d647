import { realpathSync } from "node:fs";
import { userInfo } from "node:os";
import { defaultDataDir } from "./local-servers.ts";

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
export function systemdUnit(args: readonly string[]): string {
  const { uid, username } = userInfo();
  const program = [quote(process.execPath), argument(realpathSync(process.argv[1] ?? ""))];
  const environment = ["PATH", "XDG_DATA_HOME", "XDG_STATE_HOME"].flatMap((name) =>
    process.env[name] ? [`Environment=${quote(`${name}=${process.env[name]}`)}`] : [],
  );
  const isAgent = args[0] === "node";
  const folder = process.cwd();
  if (/\p{Cc}|[\s\\]$/u.test(folder)) throw new Error("systemd cannot name the current folder; run this from another");
  const hasPath = args.some((arg) => /^--(data-dir|write-kubeconfig|simulate)(=|$)/.test(arg));
  const hasDataDir = args.some((arg) => /^--data-dir(=|$)/.test(arg));
  const dataDir = hasDataDir ? [] : ["--data-dir", `${defaultDataDir()}${isAgent ? "-node" : ""}`];
  return `# Save as /etc/systemd/system/${isAgent ? "berth-node" : "berth"}.service, then:
#   systemctl daemon-reload && systemctl enable --now ${isAgent ? "berth-node" : "berth"}
[Unit]
Description=${isAgent ? "Berth node agent" : "Berth control plane"}
Wants=network-online.target
After=network-online.target

[Service]
Type=exec
User=${/^[a-z_][\w-]*$/i.test(username) ? username : uid}
WorkingDirectory=${hasPath ? folder.replaceAll("%", "%%") : "/"}
${environment.join("\n")}
ExecStart=${[...program, ...[...args, ...dataDir].map(argument)].join(" ")}
Restart=on-failure
RestartSec=2
# Jobs live in this unit's control group. They must survive its restart, and each other's running out of memory.
KillMode=process
OOMPolicy=continue
Delegate=yes
TasksMax=infinity
LimitMEMLOCK=infinity

[Install]
WantedBy=multi-user.target
`;
}
