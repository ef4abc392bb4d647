/** What the admission and access cases share. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "./http.ts";
import { UNCHECKED } from "./objects.ts";
import { observe } from "./observe.ts";
import type { Api, Scenario } from "./scenario.ts";

export const DRY = "?dryRun=All";
/** Compares an error's words too. */
export const WORDS = { message: true };
export const WARNINGS = { message: true, pick: (_, reply: Reply) => reply.warnings };

/** Kubernetes admits from caches, so a change of its rules takes a moment to apply. */
export async function eventually(send: () => Promise<Reply>, holds: (reply: Reply) => unknown) {
  for (let tries = 0; ; tries++) {
    const reply = await send();
    if (holds(reply)) return;
    if (tries === 300) throw new Error(`gave up waiting: ${JSON.stringify(reply.body)}`);
    await sleep(25);
  }
}

export const dryRunGives = (api: Api, resource, object, holds: (reply: Reply) => unknown) =>
  eventually(() => api.post(api.path(resource) + DRY, object, UNCHECKED), holds);

/** A scenario whose cluster-scoped objects are removed after it. */
export function withClusterObjects(name: string, run: (api: Api, add) => Promise<void>): Scenario {
  return {
    name,
    alone: true,
    async run(api) {
      const paths: string[] = [];
      const add = async (resource, object) => {
        const reply = await api.post(api.path(resource), object, UNCHECKED);
        if (reply.code !== 201) throw new Error(reply.body.message);
        paths.push(api.path(resource, object.metadata.name));
      };
      try {
        await run(api, add);
      } finally {
        for (const path of paths) await api.delete(path, undefined, UNCHECKED);
        await sleep(100);
      }
    },
  };
}

/** Compares something that is no reply, such as what a webhook was sent. */
export function note(api: Api, label: string, body: unknown) {
  const seen = observe({ code: 200, headers: {}, warnings: [], bytes: Buffer.alloc(0), body }, {});
  api.transcript.push({ label, seen, said: undefined });
}
