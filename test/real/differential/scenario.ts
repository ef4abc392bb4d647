/** A scenario is a script. It runs once against each server, and the two transcripts are compared step by step. */
import { apiVersionOf, type Resource } from "../../../src/api/resource.ts";
import type { Connection, Reply, Sent } from "./http.ts";
import { brief, differences, observe, type Observing } from "./observe.ts";

export interface Scenario {
  name: string;
  /** It changes what other namespaces see (a default class, a webhook), so nothing runs beside it. */
  alone?: boolean;
  run(api: Api): Promise<void>;
}

export interface Step extends Sent, Observing {
  /** Names the step in reports; the default is its method, path and body. */
  label?: string;
  /** Sends the request without comparing the reply: for setting up, polling and clearing away. */
  unchecked?: boolean;
}

export const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
};

/** One server, as a script sees it. */
export class Api {
  readonly transcript: { label: string; seen: ReturnType<typeof observe>; said: unknown }[] = [];
  /** Fresh, and the same on both servers. Also good for naming cluster-scoped objects. */
  readonly namespace: string;
  private readonly connection: Connection;

  constructor(connection: Connection, namespace: string) {
    this.connection = connection;
    this.namespace = namespace;
  }

  /** The path of a collection, or of `rest` (such as `web/status`) in it. */
  path(resource: Pick<Resource, "group" | "version" | "plural" | "namespaced">, rest = ""): string {
    const scope = resource.namespaced ? `/namespaces/${this.namespace}` : "";
    return `/${resource.group ? "apis" : "api"}/${apiVersionOf(resource)}${scope}/${resource.plural}${rest && `/${rest}`}`;
  }

  async send(method: string, path: string, step: Step = {}): Promise<Reply> {
    const reply = await this.connection.send(method, path, step);
    if (!step.unchecked) {
      const shortPath = path.replace(/.*\/namespaces\/[^/]+\//, "");
      const extras = [step.type, step.accept, step.body === undefined ? undefined : brief(step.body, 160)];
      const label = step.label ?? [method, shortPath, ...extras].filter(Boolean).join(" ");
      this.transcript.push({
        label,
        seen: observe(reply, step),
        said: reply.code >= 400 ? reply.body?.message : undefined,
      });
    }
    return reply;
  }

  get = (path: string, step?: Step) => this.send("GET", path, step);
  post = (path: string, body: unknown, step?: Step) => this.send("POST", path, { body, ...step });
  put = (path: string, body: unknown, step?: Step) => this.send("PUT", path, { body, ...step });
  delete = (path: string, body?: unknown, step?: Step) => this.send("DELETE", path, { body, ...step });
  patch = (how: keyof typeof PATCH_TYPES, path: string, body: unknown, step?: Step) =>
    this.send("PATCH", path, { body, type: PATCH_TYPES[how], ...step });
  apply = (manager: string, path: string, body: unknown, step?: Step & { force?: boolean }) =>
    this.patch("apply", `${path}?fieldManager=${manager}${step?.force ? "&force=true" : ""}`, body, step);

  /** Polls until something that a server does in the background has happened. */
  async until(path: string, holds: (reply: Reply) => unknown = (reply) => reply.code === 200): Promise<void> {
    for (let tries = 0; !holds(await this.get(path, { unchecked: true })); tries++) {
      if (tries === 400) throw new Error(`gave up waiting for ${path}`);
      await new Promise((resolve) => setTimeout(resolve, 25));
    }
  }
}

async function play(scenario: Scenario, connection: Connection, namespace: string) {
  const api = new Api(connection, namespace);
  const step = { unchecked: true };
  await api.post("/api/v1/namespaces", { metadata: { name: namespace } }, step);
  // No controller runs on either side, and pods need this account.
  await api.post(`/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: "default" } }, step);
  const failure = await scenario.run(api).then(
    () => undefined,
    (error) => error,
  );
  return { transcript: api.transcript, failure };
}

/** One line for each difference: `SCENARIO | STEP | PLACE: real X, berth Y`. */
export async function compareOn(scenario: Scenario, namespace: string, real: Connection, berth: Connection) {
  const [expected, actual] = await Promise.all([play(scenario, real, namespace), play(scenario, berth, namespace)]);
  if (expected.failure) throw expected.failure;
  const lines = expected.transcript.slice(0, actual.transcript.length).flatMap(({ label, seen, said }, index) => {
    const ours = actual.transcript[index];
    const found =
      seen.code === ours.seen.code
        ? differences(seen, ours.seen)
        : [`code: real ${seen.code}, berth ${ours.seen.code}`];
    const words = said || ours.said ? ` (real said ${brief(said, 400)}; berth said ${brief(ours.said, 400)})` : "";
    return found.map((difference) => `${label} | ${difference}${words}`);
  });
  if (actual.failure) lines.push(`the script failed on Berth | ${actual.failure.stack}`);
  else if (expected.transcript.length !== actual.transcript.length)
    lines.push(`steps | real ${expected.transcript.length}, berth ${actual.transcript.length}`);
  return {
    steps: expected.transcript.length,
    lines: lines.map((line) => `${scenario.name} | ${line}`.replaceAll(namespace, "NS")),
  };
}
