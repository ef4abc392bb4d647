import type { Kind } from "../../api/kind.ts";
import { qualifiedName } from "../../api/resource.ts";
import type { AdmissionPlugin, Attempt } from "../extension.ts";
import { tableNameOf } from "../table-name.ts";

type Phase = "mutate" | "assign" | "validate" | "guard";
type Step = (attempt: Attempt) => void | Promise<void>;

function run(steps: readonly Step[], attempt: Attempt, from = 0): Promise<void> | undefined {
  let next = from;
  while (next < steps.length) {
    const waiting = steps[next++]?.(attempt);
    if (waiting) return waiting.then(() => run(steps, attempt, next));
  }
  return undefined;
}

/** Runs the plugins in order. A phase stays synchronous unless a plugin has I/O to wait for. */
export class AdmissionChain {
  private readonly plugins: AdmissionPlugin[] = [];
  private stepsByKind = new WeakMap<Kind, Record<Phase, readonly Step[]>>();

  add(plugin: AdmissionPlugin): void {
    this.plugins.push(plugin);
    this.stepsByKind = new WeakMap();
  }

  mutate(attempt: Attempt): Promise<void> | undefined {
    const steps = this.stepsFor(attempt).mutate;
    return run(steps, attempt)?.then(() => (attempt.needsSecondRound ? run(steps, attempt) : undefined));
  }

  assign(attempt: Attempt): void {
    for (const step of this.stepsFor(attempt).assign) void step(attempt);
  }

  validate(attempt: Attempt): Promise<void> | undefined {
    return run(this.stepsFor(attempt).validate, attempt);
  }

  guard(attempt: Attempt): void {
    for (const step of this.stepsFor(attempt).guard) void step(attempt);
  }

  private stepsFor({ request: { kind } }: Attempt): Record<Phase, readonly Step[]> {
    let steps = this.stepsByKind.get(kind);
    if (steps === undefined) this.stepsByKind.set(kind, (steps = this.collectSteps(tableNameOf(kind))));
    return steps;
  }

  private collectSteps(table: string): Record<Phase, readonly Step[]> {
    const plugins = this.plugins.filter(
      ({ resources }) => resources?.some((resource) => qualifiedName(resource) === table) ?? true,
    );
    const stepsOf = (phase: Phase): Step[] => plugins.flatMap((plugin) => plugin[phase]?.bind(plugin) ?? []);
    return {
      mutate: stepsOf("mutate"),
      assign: stepsOf("assign"),
      validate: stepsOf("validate"),
      guard: stepsOf("guard"),
    };
  }
}
