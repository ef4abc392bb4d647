import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { messageOf } from "../../../api/errors.ts";
import type { Pod } from "../../../api/types/core-v1.ts";
import type { Given } from "../environment.ts";
import { checkText } from "../launch-check.ts";
import { Obstacle } from "../obstacle.ts";
import type { PodFolder } from "../pod-folder.ts";
import type { Plan, Run, RunContext } from "../run.ts";
import type { Enter, Runner, Start } from "../runner.ts";
import { runTool } from "../shell.ts";
import type { Launch } from "../shim.ts";
import { checkHostPaths, volumesOf, writeVolumes } from "../volumes.ts";
import { type Bind, containerFlags, needsSandbox, networkFlags, type Setting, splitEnvironment } from "./arguments.ts";
import { type Engine, type ImageFacts, POD_LABEL, sandboxNameOf } from "./engine.ts";
import { Images } from "./images.ts";

/** Holds a pod's network under docker, which has no pods of its own. */
const PAUSE_IMAGE = { name: "berth.sandbox", image: "registry.k8s.io/pause:3.10" };
const STARTING_PAUSE_MS = 50;

/** Runs each container through an engine. The shim's command is the engine's client, attached to the container. */
export class ContainerRunner implements Runner {
  address: string | undefined;
  private readonly folder: PodFolder;
  private readonly engine: Engine;
  private readonly images: Images;
  private readonly obtained = new Map<string, ImageFacts>();
  private readonly sandbox: string | undefined;
  private readonly label: string;
  private readonly hasOwnNetwork: boolean;
  private readonly confirmed = new WeakMap<Run, string>();
  private readonly signal: AbortSignal;

  /** The context's signal aborts when the pod is stopped. */
  constructor(folder: PodFolder, engine: Engine, { spec, status }: Pod, machineAddress: string, context: RunContext) {
    this.folder = folder;
    this.engine = engine;
    this.images = new Images(engine, folder.dir, context);
    this.sandbox = needsSandbox(spec) ? sandboxNameOf(folder.uid) : undefined;
    this.label = `--label=${POD_LABEL}=${folder.uid}`;
    this.address = spec.hostNetwork ? machineAddress : status?.podIP;
    this.hasOwnNetwork = !spec.hostNetwork;
    this.signal = context.signal;
  }

  async prepare({ sources, container }: Start): Promise<void> {
    const { folder } = this;
    await checkHostPaths(sources, folder.record.account);
    await folder.furnish(undefined, () => writeVolumes(sources, (volume) => folder.pathOf(volume)));
    if (!this.obtained.has(container.name))
      this.obtained.set(container.name, await this.images.obtain(sources, container));
    if (this.sandbox) this.address = await this.sandboxAddress(this.sandbox, sources);
  }

  async plan(start: Start, { env, command, args }: Given): Promise<Plan> {
    const { engine, folder, sandbox } = this;
    const {
      sources: { pod },
      container,
      attempt,
      gpus,
    } = start;
    const { id = "", user = "" } = this.obtained.get(container.name) ?? {};
    const [entrypoint, ...words] = command;
    checkText({ argv: [...command, ...args], env });
    // An image for CUDA says `all`, which NVIDIA's runtime would act on.
    const { file, passed } = splitEnvironment(
      new Map(env).set("NVIDIA_VISIBLE_DEVICES", engine.isPodman ? "void" : gpus.join(",") || "void"),
    );
    const name = `${sandboxNameOf(folder.uid)}-${container.name}-${attempt}`;
    const envPath = join(folder.dir, `${container.name}-environment`);
    const setting = {
      isPodman: engine.isPodman,
      spec: pod.spec,
      container,
      gpus,
      user,
      binds: this.bindsOf(start),
      account: await this.account(),
    };
    const flags = [
      `--name=${name}`,
      this.label,
      `--env-file=${envPath}`,
      ...Object.keys(passed).map((variable) => `--env=${variable}`),
      ...(sandbox ? [engine.isPodman ? `--pod=${sandbox}` : `--network=container:${sandbox}`] : networkFlags(pod)),
      ...containerFlags(setting),
      ...(entrypoint === undefined
        ? []
        : [`--entrypoint=${engine.isPodman ? JSON.stringify([entrypoint]) : entrypoint}`]),
    ];
    await writeFile(envPath, file, { mode: 0o600 });
    try {
      await engine.call(["create", ...flags, id, ...words, ...args], { env: passed });
    } catch (error) {
      // An earlier Berth may have made it and got no further.
      await engine.remove(name);
      throw new Obstacle("CreateContainerError", messageOf(error));
    } finally {
      await rm(envPath, { force: true });
      this.obtained.delete(container.name);
    }
    const streams = { hasInput: container.stdin, hasTerminal: container.tty };
    const options = ["--attach", "--detach-keys=", ...(container.stdin ? ["--interactive"] : [])];
    return { ...this.client(["start", ...options, name]), ...streams, container: { engine: engine.info, name } };
  }

  /** `address` may have come from the pod's status, which others can write, or have passed to another container since. */
  async confirmedAddress(run: Run | undefined): Promise<string | undefined> {
    if (!this.hasOwnNetwork) return undefined;
    const container = run?.record.container?.name;
    if (!run || !container) throw new Error("no container of the pod runs");
    if (!this.confirmed.has(run)) {
      const facts = await this.engine.inspect(this.sandbox ? this.holderOf(this.sandbox) : container);
      if (!facts?.pid || !facts.address) throw new Error("the pod has no address that the node can reach");
      this.confirmed.set(run, facts.address);
    }
    return this.confirmed.get(run);
  }

  async enter(run: Run): Promise<Enter> {
    const { name = "" } = run.record.container ?? {};
    for (let pauseMs = STARTING_PAUSE_MS; run.containerPid === undefined; pauseMs = Math.min(pauseMs * 1.5, 5000)) {
      await pause(pauseMs, undefined, { signal: run.ended, ref: false });
      const facts = await this.engine.inspect(name).catch(() => undefined);
      run.containerPid = facts?.pid;
      if (facts?.pid && !this.sandbox) this.address = facts.address ?? this.address;
    }
    return async (argv, streams) => {
      const options = [...(streams.hasInput ? ["--interactive"] : []), ...(streams.hasTerminal ? ["--tty"] : [])];
      // A first word that looked like a flag could be taken for the engine's own.
      if (argv[0]?.startsWith("-")) throw new Error(`exec: "${argv[0]}": executable file not found`);
      return { ...this.client(["exec", "--detach-keys=", ...options, name, ...argv]), ...streams };
    };
  }

  /** With Berth's environment, which says where the engine keeps things and never reaches the container. */
  private client(args: readonly string[]): Launch {
    const env = new Map(Object.entries(process.env).map(([name, value = ""]) => [name, value]));
    return { argv: [this.engine.info.path, ...args], env, cwd: "/" };
  }

  private bindsOf({ sources, container }: Start): Bind[] {
    return volumesOf(sources.pod.spec, container).map(({ mount, volume }) => {
      const source = join(this.folder.pathOf(volume), mount.subPath ?? "");
      if (!existsSync(source)) throw new Error(`volume ${volume.name} has no subPath ${mount.subPath}`);
      const isReadOnly = mount.readOnly === true || !(volume.emptyDir ?? volume.hostPath);
      return { source, target: mount.mountPath, isReadOnly, isOwn: volume.hostPath === undefined };
    });
  }

  private async account(): Promise<Setting["account"]> {
    const { account } = this.folder.record;
    return (
      account && { ...account, groups: (await runTool(["id", "-G", "--", account.name])).trim().split(" ").map(Number) }
    );
  }

  private holderOf(sandbox: string): string {
    return this.engine.isPodman ? `${sandbox}-infra` : sandbox;
  }

  private async sandboxAddress(name: string, sources: Start["sources"]): Promise<string | undefined> {
    const { engine, signal } = this;
    const holder = this.holderOf(name);
    const known = await engine.inspect(holder);
    if (known?.pid) return known.address;
    const flags = [`--name=${name}`, ...networkFlags(sources.pod)];
    if (known === undefined) {
      const creation = engine.isPodman
        ? ["pod", "create", `--infra-name=${holder}`, "--share=net,uts,ipc", ...flags]
        : ["create", this.label, ...flags, (await this.images.obtain(sources, PAUSE_IMAGE)).id];
      await engine.call(creation, { signal });
    }
    await engine.call(["start", holder], { signal });
    return (await engine.inspect(holder))?.address;
  }
}
