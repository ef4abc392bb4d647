/** `exec` and `attach`, from frames to frames. */
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { PassThrough, type Writable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { sleep } from "../../api/clock.ts";
import { badRequest, hasCode, messageOf } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import { CHANNEL, exitFrame, frameOf, type Frames, type StreamOptions } from "../../api/pod-streams.ts";
import type { Container } from "../../api/types/core-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { Account } from "./accounts.ts";
import { endOfLog, readLog } from "./log-file.ts";
import type { Run } from "./run.ts";
import { runTool } from "./shell.ts";
import { SUFFIXES } from "./shim.ts";
import { readIfPresent } from "./state-files.ts";
import type { Visit } from "./visit.ts";

/** A container that is running. */
export interface Entrance {
  readonly run: Run;
  readonly container: Container;
  /** The account that owns its terminals. */
  readonly account: Account | undefined;
  visit(argv: readonly string[], streams: Pick<StreamOptions, "stdin" | "tty">, signal: AbortSignal): Promise<Visit>;
}

interface Receiver {
  readonly stdin: Writable | undefined;
  readonly terminal: Promise<string | undefined> | undefined;
  readonly account: Account | undefined;
  readonly onClose: () => void;
}

type NodeLife = Pick<Runtime, "clock" | "signal">;

/** A client that goes without closing its input may only have lost its connection, and has this long to return. */
const RETURN_WAIT_MS = 60_000;
const latestInputs = new WeakMap<Run, Writable>();
const LARGEST_SIZE = 0xffff;
const RETRY_MS = 10;

async function resize({ terminal, account }: Receiver, json: string): Promise<void> {
  const path = await terminal;
  // The newest size, if several have come together.
  const size: unknown = JSON.parse(json.slice(json.lastIndexOf("{")));
  const sides = isJsonObject(size) ? [size.Height, size.Width] : [];
  const [rows, columns] = sides
    .filter((side) => typeof side === "number" && side >= 0 && side <= LARGEST_SIZE)
    .map(String);
  if (rows && columns && path && /^\/dev\/pts\/\d+$/.test(path))
    await runTool(["stty", "-F", path, "rows", rows, "cols", columns], account);
}

/** A fault here means that the client or the command has gone, which the output side reports. */
async function receive(input: Frames, receiver: Receiver): Promise<void> {
  const { stdin, onClose } = receiver;
  for await (const frame of input) {
    const [channel, data] = [frame[0], frame.subarray(1)];
    if (channel === CHANNEL.resize) await resize(receiver, Buffer.from(data).toString()).catch(() => {});
    else if (channel === CHANNEL.close && data[0] === CHANNEL.stdin) onClose();
    else if (channel === CHANNEL.stdin && stdin?.writable) await new Promise((written) => stdin.write(data, written));
  }
}

async function* exec(entrance: Entrance, command: readonly string[], options: StreamOptions, input: Frames): Frames {
  const visit = await entrance.visit(command, options, options.signal).catch((error: unknown) => {
    throw badRequest(messageOf(error));
  });
  const { stdin, stdout, stderr, terminal } = visit;
  // The end of input would reach a terminal as Ctrl-D.
  if (!options.stdin && !options.tty) stdin.end();
  const receiver = {
    stdin,
    terminal: options.tty ? terminal : undefined,
    account: entrance.account,
    onClose: () => stdin.end(),
  };
  receive(input, receiver).catch(() => {});
  const output = new PassThrough({ objectMode: true, signal: options.signal }).on("error", () => {});
  const copy = async (stream: Frames, channel: number, isWanted: boolean): Promise<void> => {
    for await (const chunk of stream)
      if (isWanted && !output.destroyed) await new Promise((taken) => output.write(frameOf(channel, chunk), taken));
  };
  // With a terminal, only Berth's own helpers write to standard error.
  const copies = [
    copy(stdout, CHANNEL.stdout, options.stdout),
    copy(stderr, CHANNEL.stderr, options.stderr && !options.tty),
  ];
  void Promise.allSettled(copies).then(async () => output.end(exitFrame(await visit.exitCode)));
  try {
    yield* output;
  } finally {
    for (const stream of [stdout, stderr]) stream.destroy();
  }
}

/** The shim makes its pipes a moment after it has started. Nothing if the run ends first. */
async function whenReady<T>(run: Run, signal: AbortSignal, attempt: () => T | undefined): Promise<T | undefined> {
  for (; run.outcome === undefined && !signal.aborted; await pause(RETRY_MS)) {
    const found = attempt();
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Nothing while it has no reader. */
function openPipe(path: string): number | undefined {
  try {
    return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENXIO")) return undefined;
    throw error;
  }
}

async function* attach(
  { run, container, account }: Entrance,
  options: StreamOptions,
  input: Frames,
  node: NodeLife,
): Frames {
  const { signal } = options;
  if (options.stdin && !container.stdin) throw badRequest(`container ${container.name} does not set stdin: true`);
  // Before any input is passed on, or a quick answer to it would count as old output.
  const offsetBytes = await endOfLog(run);
  const fd = options.stdin ? await whenReady(run, signal, () => openPipe(run.base + SUFFIXES.input)) : undefined;
  const stdin = fd === undefined ? undefined : new Socket({ fd, readable: false }).on("error", () => {});
  if (stdin) latestInputs.set(run, stdin);
  const onClose = (): void => {
    stdin?.destroy();
    const isLast = container.stdinOnce && stdin && latestInputs.get(run) === stdin && !node.signal.aborted;
    const end = isLast ? openPipe(run.base + SUFFIXES.endOfInput) : undefined;
    if (end !== undefined) closeSync(end);
  };
  const terminalPath = (): string | undefined => readIfPresent(run.base + SUFFIXES.terminal)?.trim() || undefined;
  const terminal = container.tty ? whenReady(run, signal, terminalPath) : undefined;
  receive(input, { stdin, terminal, account, onClose }).catch(() => {});
  try {
    for await (const chunk of readLog(run, { follow: true, offsetBytes, signal }))
      if (options.stdout || options.stderr) yield frameOf(options.stdout ? CHANNEL.stdout : CHANNEL.stderr, chunk);
    yield exitFrame(0);
  } finally {
    stdin?.destroy();
    if (stdin && run.outcome === undefined)
      sleep(node.clock, RETURN_WAIT_MS, node.signal)
        .then(onClose)
        .catch(() => {});
  }
}

export function streamOf(entrance: Entrance, options: StreamOptions, input: Frames, node: NodeLife): Frames {
  return options.command ? exec(entrance, options.command, options, input) : attach(entrance, options, input, node);
}
