/**
 * Each command runs under a small shell script, which outlives Berth and writes down how the command ended.
 * The script arrives on standard input, so secrets touch neither the disk nor the process list.
 */

/** What to run, with every reference resolved. */
export interface Launch {
  readonly argv: readonly string[];
  readonly env: ReadonlyMap<string, string>;
  readonly cwd: string;
}

/** The shim's files are its first argument followed by these. */
export const STARTED_SUFFIX = ".started";
export const EXIT_SUFFIX = ".exit";

/** Signals that a command or Berth may send to the whole group, and that the shim must outlast. */
const SIGNALS = "HUP INT QUIT TERM USR1 USR2 ALRM";
/** Variables that some shell refuses to set, or resets. */
const SHELL_OWNED = /^(BASH.*|E?UID|PPID|GROUPS|SHELLOPTS|OPTIND|LINENO|S?RANDOM|SECONDS|SHLVL|PS[124]|IFS|_)$/;

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

function execLine({ argv, env }: Launch): string {
  const exports: string[] = [];
  const carriers: string[] = [];
  for (const [name, value] of env) {
    if (/^[A-Za-z_]\w*$/.test(name) && !SHELL_OWNED.test(name)) {
      exports.push(`export ${name}=${quote(value)};`);
    } else {
      // A shell cannot export this name, so `env -S` unpacks it from one that it can.
      const carrier = `BERTH_CARRIER_${carriers.length}`;
      carriers.push(carrier);
      exports.push(`export ${carrier}=${quote(`${name}=${value}`)};`);
    }
  }
  const unpack = [...carriers.map((name) => `-u ${name}`), "--", ...carriers.map((name) => `\${${name}}`)].join(" ");
  const prefix = carriers.length > 0 ? ["/usr/bin/env", "-S", unpack] : [];
  return `${exports.join(" ")} exec ${[...prefix, ...argv].map(quote).join(" ")}`;
}

/**
 * The script is one compound command, so a shell that gets only part of it runs nothing.
 * Output goes through a pipe because `echo >/dev/stderr` would truncate a file.
 * With a lifeline, the whole group dies as soon as the other end of descriptor 3 closes.
 */
export function shimScript(launch: Launch, hasLifeline: boolean): string {
  return `{
    : >"$1${STARTED_SUFFIX}" || exit
    trap : ${SIGNALS}
    ${hasLifeline ? `{ trap '' ${SIGNALS}; read -r line <&3; kill -KILL 0; } & lifeline=$!` : ""}
    {
      trap : ${SIGNALS}
      (${execLine(launch)} 2>&1 3<&-)
      echo $? >"$1${EXIT_SUFFIX}"
      kill -TERM 0
    } </dev/null | { trap '' ${SIGNALS}; command -p cat; }
    ${hasLifeline ? "kill -KILL $lifeline; wait $lifeline" : ""}
    kill -KILL 0
  }\n`;
}
