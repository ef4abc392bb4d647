import type { Container } from "../../api/types/core-v1.ts";
import type { Given, Sources } from "./environment.ts";
import type { Plan, Run } from "./run.ts";
import type { Launch } from "./shim.ts";

export interface Start {
  readonly sources: Sources;
  readonly container: Container;
  readonly attempt: number;
  readonly gpus: readonly string[];
}

/** How to run a further command in a container. */
export type Enter = (argv: readonly string[], streams: Pick<Launch, "hasInput" | "hasTerminal">) => Promise<Launch>;

/** All that differs between running a pod as processes and as containers. Its methods may throw an `Obstacle`. */
export interface Runner {
  /** The pod's, once it has one. */
  readonly address: string | undefined;
  /** For a pod with a network of its own: its address as the engine has it while this run lasts. Rejects without one. */
  confirmedAddress?(run: Run | undefined): Promise<string | undefined>;
  /** Whatever must come before a container's variables are resolved. */
  prepare(start: Start): Promise<void>;
  plan(start: Start, given: Given): Promise<Plan>;
  /** Resolves once the run is up. */
  enter(run: Run, container: Container, given: () => Promise<Given>): Promise<Enter>;
}
