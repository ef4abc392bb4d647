import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { declaredContainers, limitOf } from "../../api/containers.ts";
import { wholeValue } from "../../api/quantity.ts";
import type { Container, Pod } from "../../api/types/core-v1.ts";
import { homeOf } from "./accounts.ts";
import type { Given } from "./environment.ts";
import type { PodFolder } from "./pod-folder.ts";
import type { Plan, Run } from "./run.ts";
import type { Enter, Runner, Start } from "./runner.ts";
import { SYSTEM_PATH } from "./shell.ts";
import type { Launch } from "./shim.ts";
import { checkHostPaths, volumesOf, writeVolumes } from "./volumes.ts";

/** Runs each container's command as a plain process. */
export class ProcessRunner implements Runner {
  readonly address: string;
  private readonly folder: PodFolder;
  private readonly hostname: string;

  constructor(folder: PodFolder, { metadata, spec }: Pod, address: string) {
    this.folder = folder;
    this.hostname = spec.hostname ?? metadata.name ?? "";
    this.address = address;
  }

  prepare({ sources }: Start): Promise<void> {
    const { folder } = this;
    const { spec } = sources.pod;
    return folder.furnish(folder.record.account, async () => {
      await checkHostPaths(sources, folder.record.account);
      await writeVolumes(sources, (volume) => folder.pathOf(volume));
      const mounts = declaredContainers(spec).flatMap((container) => volumesOf(spec, container));
      const links = new Map(mounts.map((each) => [resolve(folder.workDir, each.mount.mountPath), each]));
      for (const [link, { mount, volume }] of links) {
        mkdirSync(dirname(link), { recursive: true });
        symlinkSync(join(folder.pathOf(volume), mount.subPath ?? ""), link);
      }
    });
  }

  async plan({ sources, container }: Start, given: Given): Promise<Plan> {
    const limit = limitOf(sources.pod.spec, container, "memory");
    return {
      ...this.launchOf(container, given, [...given.command, ...given.args], container.tty),
      hasInput: container.stdin,
      hasTerminal: container.tty,
      memoryLimitBytes: wholeValue(limit ?? "0") || undefined,
    };
  }

  async enter(_: Run, container: Container, given: () => Promise<Given>): Promise<Enter> {
    return async (argv, streams) => ({
      ...this.launchOf(container, await given(), argv, streams.hasTerminal),
      ...streams,
    });
  }

  private launchOf({ workingDir = "" }: Container, { env }: Given, argv: readonly string[], tty?: boolean): Launch {
    const { account } = this.folder.record;
    const base = { PATH: SYSTEM_PATH, HOME: homeOf(account), HOSTNAME: this.hostname, ...(tty && { TERM: "xterm" }) };
    return {
      argv,
      env: new Map([...Object.entries(base), ...env]),
      cwd: resolve(this.folder.workDir, workingDir),
      account,
    };
  }
}
