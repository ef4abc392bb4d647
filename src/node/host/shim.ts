/**
 * Each command runs under a small shell script, which outlives Berth and writes down how the command ended.
 * The script arrives on standard input, so secrets touch neither the disk nor the process list.
 */
import { UMASK_VARIABLE } from "../../api/berth/names.ts";
import type { Account } from "./accounts.ts";
import { LOG_WRITER, type Rotation } from "./log-writer.ts";

/** What to run, with every reference resolved. */
export interface Launch {
  readonly argv: readonly string[];
  readonly env: ReadonlyMap<string, string>;
  readonly cwd: string;
  /** Present if it is not Berth's own. */
  readonly account?: Account | undefined;
  readonly hasInput?: boolean | undefined;
  readonly hasTerminal?: boolean | undefined;
}

/** How the processes of one run are told from all others. */
export interface Marks {
  /** On the command line of the shim and its helpers. */
  readonly mark: string;
  /** Inherited by the command and all that it starts; see `newTag`. */
  readonly tag?: number | undefined;
}

/** The shim's files are its first argument followed by these. */
export const SUFFIXES = {
  /** It takes a block of the disk, so that a full one still has room there for the exit code. */
  started: ".started",
  exit: ".exit",
  log: ".log",
  /** Made by Berth before it sends SIGTERM. */
  stopping: ".stopping",
  /** A named pipe to the command, and one that ends the first when it is opened and closed. */
  input: ".in",
  endOfInput: ".eof",
  /** Names the command's terminal. */
  terminal: ".tty",
} as const;

/** Signals that a command or Berth may send to the whole group, and that the shim must outlast. */
const SIGNALS = "HUP INT QUIT TERM USR1 USR2 ALRM";
/** Variables that some shell refuses to set, or resets. */
const SHELL_OWNED = /^(BASH.*|E?UID|PPID|GROUPS|SHELLOPTS|OPTIND|LINENO|S?RANDOM|SECONDS|SHLVL|PS[124]|IFS|_)$/;
/** Tenths of a second for which what a command leaves behind may outlast its SIGTERM. */
const LINGERING_TENTHS = 20;

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
const words = (argv: readonly string[]): string => argv.map(quote).join(" ");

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
  return `${exports.join(" ")} exec ${words([...prefix, ...argv])}`;
}

/**
 * Runs the command with descriptor 4 as its input, and names its terminal on descriptor 6. Nothing that the job chose,
 * not even a variable or a folder, takes effect before the account has been changed.
 */
function commandLine(launch: Launch, { mark, tag }: Marks): string {
  const { account, hasTerminal, cwd, env } = launch;
  const umask = env.get(UMASK_VARIABLE);
  const inner = `{
    ${tag === undefined ? "" : `{ ulimit -w ${tag} || ulimit -x ${tag}; } 2>/dev/null`}
    ${hasTerminal ? "tty <&4 >&6" : ""}
    cd ${quote(cwd)} || exit 126
    ${umask === undefined ? "" : `umask -- ${quote(umask)} || exit 126`}
    unset OLDPWD SHELL
    ${execLine(launch)} <&4 4<&- 6>&-
  }\n`;
  const become = account ? `setpriv --reuid ${account.uid} --regid ${account.gid} --init-groups` : "";
  const shell = hasTerminal
    ? `SHELL=/bin/sh ${become} script -qefc 'exec /bin/sh -s 4<&0 <&5 5<&- # ${mark}' /dev/null 5<&0 <&4 4<&-`
    : `${become} /bin/sh -s`;
  // Only its owner may open a pipe again, as `echo >/dev/stderr` does.
  const handOver = account ? `for fd in 1 2 4; do [ -p /dev/fd/$fd ] && chown ${account.uid} /dev/fd/$fd; done;` : "";
  return `${handOver} printf %s ${quote(inner)} | ${shell}`;
}

/** Defines `left`, which lists the live processes that carry the tag and fails if there are none. */
function finderOf(tag: number): string {
  return `left() {
    pids=
    for file in $(grep -ls '^Max file locks  *${tag} ' /proc/[0-9]*/limits); do
      file=\${file%/limits}
      read -r stat <"$file/stat" && case $stat in *") Z "*) ;; *) pids="$pids \${file#/proc/}" ;; esac
    done
    [ -n "$pids" ]
  }`;
}

/** When Berth is stopping the run, all have had their SIGTERM, and the grace period is theirs too. */
const SWEEP = `if left; then
  [ -e "$1${SUFFIXES.stopping}" ] || kill -TERM $pids
  tenths=0
  while left; do
    [ -e "$1${SUFFIXES.stopping}" ] || [ $((tenths += 1)) -le ${LINGERING_TENTHS} ] || kill -KILL $pids || break
    sleep 0.1
  done
fi`;

/**
 * A command that writes nothing costs no log writer. If the writer cannot run, the output must still go somewhere,
 * or the command would die of SIGPIPE.
 */
function logSink({ fileBytes, files }: Rotation): string {
  const log = `"$1${SUFFIXES.log}"`;
  return `trap '' ${SIGNALS}
    dd bs=65536 count=1 >>${log} && ! [ -s ${log} ] && exit
    for try in 1 2 3 4 5; do ${words([process.execPath, "-e", LOG_WRITER])} ${log} ${fileBytes} ${files} "$2" && exit; done
    cat >>${log} || cat >/dev/null`;
}

export interface ShimOptions extends Marks {
  readonly rotation: Rotation;
  /** With one, all dies as soon as the other end of descriptor 3 closes, after this command (if any) has run. */
  readonly lifeline?: readonly string[] | undefined;
}

/**
 * The script is one compound command, so a shell that gets only part of it runs nothing.
 * Output goes through a pipe because `echo >/dev/stderr` would truncate a file.
 */
export function shimScript(launch: Launch, options: ShimOptions): string {
  const { tag, rotation, lifeline } = options;
  const file = (name: keyof typeof SUFFIXES): string => `"$1${SUFFIXES[name]}"`;
  const helper = (script: string): string => `{ trap '' ${SIGNALS}; ${script}; } & helpers="$helpers $!"`;
  const killTagged = tag === undefined ? "" : "left && kill -KILL $pids;";
  const holdInput = `exec cat ${file("endOfInput")} >${file("input")}`;
  return `{
    : >${file("started")} || exit
    printf - >${file("started")}
    trap : ${SIGNALS}
    ${tag === undefined ? "" : finderOf(tag)}
    ${lifeline ? helper(`read -r line <&3; ${words(lifeline)}\n ${killTagged} kill -KILL 0`) : ""}
    ${launch.hasInput ? `mkfifo -m 600 ${file("endOfInput")} ${file("input")}; ${helper(holdInput)}` : ""}
    {
      trap : ${SIGNALS}
      if [ -e ${file("stopping")} ]; then exit; fi
      { ${commandLine(launch, options)} 2>&1; } 3<&- 4<${launch.hasInput ? file("input") : "/dev/null"} ${launch.hasTerminal ? `6>${file("terminal")}` : ""}
      code=$?
      echo $code >${file("exit")} || echo $code 1<>${file("started")}
      ${tag === undefined ? `[ -e ${file("stopping")} ] || kill -TERM 0` : SWEEP}
    } </dev/null | { ${logSink(rotation)}; } >/dev/null
    [ -z "$helpers" ] || { kill -KILL $helpers; wait; }
    kill -KILL 0
  }\n`;
}

/**
 * For a command that lasts no longer than its client. It reads descriptor 4, and gets `exit CODE` on descriptor 6.
 * Node connects a child through sockets, which cannot be opened as `/dev/stdout`, so each stream goes through a pipe.
 */
export function visitScript(launch: Launch, marks: Marks): string {
  const command = `{ ${commandLine(launch, marks)}; echo "exit $?" >&6; } 4<&0 2>&1 >&8 8>&-`;
  return `{ cat <&4 | { ${command} | cat >&2; } 8>&1 | cat; }\n`;
}
