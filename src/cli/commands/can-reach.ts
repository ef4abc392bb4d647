import { messageOf } from "../../api/errors.ts";
import { hostAndPort } from "../../api/network/address.ts";
import type { Verdict } from "../../api/network/policy.ts";
import { type Answer, answer, type Path } from "../can-reach/answer.ts";
import { type Inventory, liveInventory } from "../can-reach/inventory.ts";
import { parseDestination, parseReference } from "../can-reach/reference.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { printable, printableJson, say } from "../terminal.ts";

interface CanReachOptions extends ClientOptions {
  readonly filename?: readonly string[];
  readonly output: "text" | "json";
}

const EXIT_CODES: Record<Verdict, number> = { allowed: 0, denied: 1, depends: 3 };
const ERROR_CODE = 2;

/** Replicas mostly fare alike, so each outcome is shown once. */
function lines({ verdict, connections }: Answer): string[] {
  const outcomes = new Map<string, { first: Path; count: number }>();
  for (const path of connections) {
    const key = `${path.port} ${path.egress.message} ${path.ingress.message}`;
    const outcome = outcomes.get(key) ?? { first: path, count: 0 };
    outcomes.set(key, outcome);
    outcome.count++;
  }
  const details = [...outcomes.values()].flatMap(({ first: { from, to, port, protocol, ...path }, count }) => [
    `${path.verdict}: ${from} -> ${hostAndPort(to, port)}/${protocol}${count > 1 ? `, and ${count - 1} more like it` : ""}`,
    `  egress:  ${path.egress.message}`,
    `  ingress: ${path.ingress.message}`,
  ]);
  return connections.every((path) => path.verdict === verdict)
    ? details
    : ["depends: the pods do not all fare alike", ...details];
}

export async function canReach(from: string, to: string, options: CanReachOptions): Promise<void> {
  async function ask(inventory: Inventory, namespace: string, notes?: readonly string[]): Promise<void> {
    const result = await answer(inventory, parseReference(from, namespace), parseDestination(to, namespace), notes);
    if (options.output === "json") console.log(printableJson(result));
    else {
      console.log(lines(result).map(printable).join("\n"));
      for (const note of result.notes) say(note);
    }
    process.exitCode = EXIT_CODES[result.verdict];
  }

  try {
    if (options.filename) {
      const { readManifests } = await import("../can-reach/manifests.ts");
      const [namespace, notes]: [string, string[]] = [options.namespace ?? "default", []];
      await ask(await readManifests(options.filename, namespace, notes), namespace, notes);
    } else await withSession(options, ({ cluster, namespace }) => ask(liveInventory(cluster), namespace));
  } catch (error) {
    say(messageOf(error));
    process.exitCode = ERROR_CODE;
  }
}
