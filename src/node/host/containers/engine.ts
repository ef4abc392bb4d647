import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { basename } from "node:path";
import { findProgram } from "../launch-check.ts";

const ENGINE_NAMES = ["podman", "docker"] as const;
export type EngineChoice = (typeof ENGINE_NAMES)[number] | "auto" | "none";

export interface EngineInfo {
  readonly path: string;
  readonly isRootless: boolean;
}

export interface ContainerRef {
  readonly engine: EngineInfo;
  readonly name: string;
}

export interface ContainerFacts {
  readonly hasBegun: boolean;
  /** Present while it runs. */
  readonly pid: number | undefined;
  readonly address: string | undefined;
  /** Present once it has exited. */
  readonly exitCode: number | undefined;
  readonly wasOomKilled: boolean;
}

export interface ImageFacts {
  readonly id: string;
  readonly user: string;
}

interface Inspection {
  readonly Id: string;
  readonly Config?: { readonly User?: string };
  readonly State: {
    readonly Status: string;
    readonly Pid: number;
    readonly ExitCode: number;
    readonly OOMKilled: boolean;
  };
  readonly NetworkSettings?: { readonly Networks?: Record<string, { readonly IPAddress?: string }> | null };
}

interface CallOptions {
  readonly env?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
  /** Zero for none. */
  readonly timeoutMs?: number;
}

export const POD_LABEL = "berth.dev/pod-uid";
const ANSWER_TIMEOUT_MS = 10_000;
const CALL_TIMEOUT_MS = 120_000;
const ABSENT = /no such (container|image|object|pod)|image not known|no container with/i;

export const sandboxNameOf = (podUid: string): string => `berth-${podUid}`;

/** The command line of podman or docker. */
export class Engine {
  readonly info: EngineInfo;
  readonly isPodman: boolean;

  constructor(info: EngineInfo) {
    this.info = info;
    this.isPodman = basename(info.path) === "podman";
  }

  /** Rejects with the engine's own words. */
  call(args: readonly string[], { env, signal, timeoutMs = CALL_TIMEOUT_MS }: CallOptions = {}): Promise<string> {
    const options = {
      env: { ...process.env, ...env },
      signal,
      timeout: timeoutMs,
      killSignal: "SIGKILL",
      maxBuffer: 1 << 26,
    } as const;
    return new Promise((resolve, reject) => {
      execFile(this.info.path, args, options, (error, output, errors) => {
        if (error === null) return resolve(output);
        const words = errors.trim().split("\n").slice(-3).join(" ");
        reject(
          new Error(
            `${basename(this.info.path)} ${args[0]}: ${words || (error.killed ? "no answer" : `failed (${error.code})`)}`,
          ),
        );
      });
    });
  }

  async inspect(name: string): Promise<ContainerFacts | undefined> {
    const found = await this.describe("container", name);
    if (found === undefined) return undefined;
    const { Status: status, Pid: pid, ExitCode: exitCode, OOMKilled: wasOomKilled } = found.State;
    return {
      hasBegun: !["created", "configured", "initialized"].includes(status),
      pid: status === "running" ? pid : undefined,
      address: Object.values(found.NetworkSettings?.Networks ?? {}).find(({ IPAddress }) => IPAddress)?.IPAddress,
      exitCode: ["exited", "stopped"].includes(status) && exitCode >= 0 ? exitCode : undefined,
      wasOomKilled,
    };
  }

  async image(name: string): Promise<ImageFacts | undefined> {
    const found = await this.describe("image", name);
    return found && { id: found.Id, user: found.Config?.User ?? "" };
  }

  async signal(name: string, signal: NodeJS.Signals): Promise<void> {
    await this.call(["kill", "--signal", signal, name]);
  }

  /** It kills at once, and takes the image's anonymous volumes too. */
  removalCommand(name: string): string[] {
    return [this.info.path, "rm", "--force", "--volumes", ...(this.isPodman ? ["--time", "0"] : []), name];
  }

  async remove(name: string): Promise<void> {
    await this.unlessAbsent(this.removalCommand(name).slice(1));
  }

  async removePod(uid: string): Promise<void> {
    const ids = await this.call(["ps", "--all", "--quiet", "--filter", `label=${POD_LABEL}=${uid}`]);
    for (const id of ids.match(/\w+/g) ?? []) await this.remove(id);
    if (this.isPodman) await this.unlessAbsent(["pod", "rm", "--force", "--ignore", "--time", "0", sandboxNameOf(uid)]);
  }

  /** What a rootless container has written may belong to ids that only the engine can take on. */
  async removeFiles(path: string): Promise<void> {
    if (this.isPodman) await this.call(["unshare", "rm", "-rf", "--", path]);
    else await rm(path, { recursive: true, force: true });
  }

  private async describe(kind: string, name: string): Promise<Inspection | undefined> {
    const text = await this.unlessAbsent([kind, "inspect", name]);
    return text === undefined ? undefined : (JSON.parse(text) as Inspection[])[0];
  }

  private unlessAbsent(args: readonly string[]): Promise<string | undefined> {
    return this.call(args).catch((error: unknown) => {
      if (error instanceof Error && ABSENT.test(error.message)) return undefined;
      throw error;
    });
  }
}

/** The paths of those that are installed. */
export function engineCandidates(choice: EngineChoice): string[] {
  const names = ENGINE_NAMES.filter((name) => choice === "auto" || choice === name);
  return names.flatMap((name) => findProgram(name, process.env.PATH ?? "") ?? []);
}

/** Rejects unless it answers: docker's client is often installed without a daemon, or without the right to use one. */
export async function askEngine(path: string, signal: AbortSignal): Promise<EngineInfo> {
  const engine = new Engine({ path, isRootless: false });
  const format = engine.isPodman ? "rootless={{.Host.Security.Rootless}}" : "{{.ServerVersion}} {{.SecurityOptions}}";
  const answer = await engine.call(["info", "--format", format], { signal, timeoutMs: ANSWER_TIMEOUT_MS });
  if (!/^(rootless=|\d)/.test(answer)) throw new Error("docker info: no daemon answers");
  return { path, isRootless: /rootless=true|name=rootless/.test(answer) };
}
