import type { Kind } from "../../api/kind.ts";
import { qualifiedName } from "../../api/resource.ts";
import { tableNameOf } from "../table-name.ts";
import type { AdmissionPlugin, Attempt } from "../extension.ts";

/** Runs the plugins in order. A phase stays synchronous unless a plugin has I/O to wait for. */
export class AdmissionChain {
  private readonly plugins: AdmissionPlugin[] = [];
  private pluginsByKind = new WeakMap<Kind, readonly AdmissionPlugin[]>();

  add(plugin: AdmissionPlugin): void {
    this.plugins.push(plugin);
    this.pluginsByKind = new WeakMap();
  }

  mutate(attempt: Attempt): Promise<void> | undefined {
    return this.run("mutate", attempt, 0)?.then(() =>
      attempt.needsSecondRound ? this.run("mutate", attempt, 0) : undefined,
    );
  }

  assign(attempt: Attempt): void {
    for (const plugin of this.pluginsFor(attempt)) plugin.assign?.(attempt);
  }

  validate(attempt: Attempt): Promise<void> | undefined {
    return this.run("validate", attempt, 0);
  }

  guard(attempt: Attempt): void {
    for (const plugin of this.pluginsFor(attempt)) plugin.guard?.(attempt);
  }

  private run(phase: "mutate" | "validate", attempt: Attempt, from: number): Promise<void> | undefined {
    const plugins = this.pluginsFor(attempt);
    for (let i = from; i < plugins.length; i++) {
      const waiting = plugins[i]?.[phase]?.(attempt);
      if (waiting) return waiting.then(() => this.run(phase, attempt, i + 1));
    }
    return undefined;
  }

  private pluginsFor({ request: { kind } }: Attempt): readonly AdmissionPlugin[] {
    let plugins = this.pluginsByKind.get(kind);
    if (plugins === undefined) {
      const name = tableNameOf(kind);
      plugins = this.plugins.filter(
        ({ resources }) => resources?.some((resource) => qualifiedName(resource) === name) ?? true,
      );
      this.pluginsByKind.set(kind, plugins);
    }
    return plugins;
  }
}
