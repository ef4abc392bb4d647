import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../api/errors.ts";
import { isJsonObject } from "../../../api/json.ts";
import type { Container } from "../../../api/types/core-v1.ts";
import { kubeletBackoffMs } from "../backoff.ts";
import { bytesOf, type Sources } from "../environment.ts";
import { Obstacle } from "../obstacle.ts";
import type { RunContext } from "../run.ts";
import { fullImageName } from "./arguments.ts";
import type { Engine, ImageFacts } from "./engine.ts";

interface Pull {
  state: "running" | "done" | { readonly fault: string; readonly retryAtMs: number };
  readonly failures: number;
}

async function credentialsOf(sources: Sources): Promise<object | undefined> {
  const entries: [string, unknown][] = [];
  for (const { name } of sources.pod.spec.imagePullSecrets ?? []) {
    const text = (await bytesOf(sources, "Secret", { name, optional: true })).get(".dockerconfigjson")?.toString();
    const config: unknown = JSON.parse(text ?? "{}");
    if (isJsonObject(config) && isJsonObject(config.auths)) entries.push(...Object.entries(config.auths));
  }
  // Only the logins: the rest of such a file can name programs to run.
  const logins = entries.map(([registry, login]) => {
    const { auth, username, password } = isJsonObject(login) ? login : {};
    return [registry, { auth: auth ?? Buffer.from([username, password].join(":")).toString("base64") }];
  });
  return logins.length > 0 ? { auths: Object.fromEntries(logins) } : undefined;
}

/** One pod's images. A pull runs in the background, so that the pod can be deleted meanwhile. */
export class Images {
  private readonly pulls = new Map<string, Pull>();
  private readonly engine: Engine;
  private readonly dir: string;
  private readonly context: RunContext;

  /** The context's signal ends a pull. */
  constructor(engine: Engine, dir: string, context: RunContext) {
    this.engine = engine;
    this.dir = dir;
    this.context = context;
  }

  /** Throws an `Obstacle` until the image is there. */
  async obtain(sources: Sources, { name, image = "", imagePullPolicy }: Container): Promise<ImageFacts> {
    const fullName = fullImageName(image);
    if (fullName === undefined)
      throw new Obstacle("InvalidImageName", `${JSON.stringify(image)} is not the name of an image`);
    const { state, failures = 0 } = this.pulls.get(name) ?? {};
    if (typeof state === "object" && this.context.clock.nowMs() < state.retryAtMs)
      throw new Obstacle(failures > 0 ? "ImagePullBackOff" : "ErrImagePull", state.fault);
    // No registry has what was built or imported here.
    const mustPull = imagePullPolicy === "Always" && !fullName.startsWith("localhost/");
    if (state === "done" || (state === undefined && !mustPull)) {
      this.pulls.delete(name);
      const found = await this.engine.image(state === "done" ? fullName : image);
      if (found) return found;
    }
    if (imagePullPolicy === "Never")
      throw new Obstacle("ErrImageNeverPull", `Container image "${image}" is not present with pull policy of Never`);
    if (state !== "running") this.startPull(sources, name, fullName, state === undefined ? 0 : failures + 1);
    throw new Obstacle("ContainerCreating", `pulling image ${image}`);
  }

  private startPull(sources: Sources, container: string, image: string, failures: number): void {
    const { clock, onChange } = this.context;
    const pull: Pull = { state: "running", failures };
    this.pulls.set(container, pull);
    const backoffMs = kubeletBackoffMs(failures + 1);
    void this.pull(sources, join(this.dir, `${container}-login`), image)
      .then(
        () => (pull.state = "done"),
        (error: unknown) => (pull.state = { fault: messageOf(error), retryAtMs: clock.nowMs() + backoffMs }),
      )
      .finally(onChange);
  }

  private async pull(sources: Sources, loginDir: string, image: string): Promise<void> {
    const {
      engine,
      context: { signal },
    } = this;
    const credentials = await credentialsOf(sources);
    const file = join(loginDir, "config.json");
    if (credentials)
      await mkdir(loginDir, { recursive: true }).then(() => writeFile(file, JSON.stringify(credentials)));
    const env = credentials && { REGISTRY_AUTH_FILE: file, DOCKER_CONFIG: loginDir };
    try {
      // Without the prefix, podman would take some names for files of the machine.
      await engine.call(["pull", "--quiet", engine.isPodman ? `docker://${image}` : image], {
        env,
        signal,
        timeoutMs: 0,
      });
    } finally {
      await rm(loginDir, { recursive: true, force: true });
    }
  }
}
