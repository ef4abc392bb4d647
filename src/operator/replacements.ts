/** Deleting an object and making another under its name, so that no failure in between can lose it. */
import { sleep } from "../api/clock.ts";
import { parseTrustedJson, stringifyJson } from "../api/codec/json.ts";
import { ignoreAlreadyExists, ignoreNotFound, isConflict, messageOf } from "../api/errors.ts";
import type { KubeObject, ObjectName, Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { configMaps, jobs } from "../api/resources.ts";
import type { Runtime } from "../client/runtime.ts";
import { isRefusal } from "../dispatch/refusal.ts";

/** Stored in a ConfigMap from before the deletion until the name is taken again. */
export interface Replacement {
  readonly resource: Resource;
  readonly oldUid: string;
  readonly object: KubeObject & { readonly metadata: ObjectName };
}

const LABEL = "berth.dev/replacement";
const KEY = "replacement.json";
const POLL_MS = 250;
const LIMIT_MS = 60_000;

export class Replacements {
  private readonly runtime: Runtime;
  private readonly namespace: string;

  /** Whoever can write ConfigMaps in `namespace` can have objects created with the runtime's rights. */
  constructor(runtime: Runtime, namespace: string) {
    this.runtime = runtime;
    this.namespace = namespace;
  }

  /** Those that an earlier run did not see to their end. */
  async unfinished(): Promise<Replacement[]> {
    const { items } = await this.runtime.cluster.list(configMaps, { namespace: this.namespace, labelSelector: LABEL });
    return items.map(({ data }) => parseTrustedJson(data?.[KEY] ?? "") as Replacement);
  }

  async replace(resource: Resource, old: Stored, object: Replacement["object"]): Promise<void> {
    const { cluster } = this.runtime;
    const { uid, resourceVersion } = old.metadata;
    const replacement = { resource, oldUid: uid, object };
    // The name is the last thing that a server checks, so this is the only refusal of a sound replacement.
    await cluster.create(resource, object, { dryRun: true }).catch(ignoreAlreadyExists);
    const metadata = { ...this.recordOf(replacement), labels: { [LABEL]: "" } };
    await cluster.create(configMaps, { metadata, data: { [KEY]: stringifyJson(replacement) } });
    // What users have hung on a Job stays. The children of other kinds are their controllers', and name Berth.
    const propagationPolicy = resource === jobs ? "Orphan" : "Background";
    try {
      await cluster.delete(resource, old.metadata, { preconditions: { uid, resourceVersion }, propagationPolicy });
    } catch (error) {
      // Its owner may have deleted it; or it has changed; or only the reply was lost, and the record must stay.
      if (isRefusal(error) || isConflict(error)) await this.forget(replacement);
      else if (await this.tryToFinish(replacement).catch(() => false)) return this.forget(replacement);
      throw error;
    }
    await this.finish(replacement);
  }

  /** Resolves once an object of that name exists for good: the replacement, or the old one if it was never deleted. */
  async finish(replacement: Replacement): Promise<void> {
    const { clock, signal } = this.runtime;
    for (const deadlineMs = clock.nowMs() + LIMIT_MS; ; await sleep(clock, POLL_MS, signal)) {
      try {
        await this.tryToFinish(replacement);
        return await this.forget(replacement);
      } catch (error) {
        if (clock.nowMs() < deadlineMs && !signal.aborted) continue;
        const { namespace, name } = this.recordOf(replacement);
        throw new Error(`${messageOf(error)}; it is kept in the ConfigMap ${namespace}/${name} for the next run`);
      }
    }
  }

  /** Returns false if the old object is still there, undeleted. */
  private async tryToFinish({ resource, oldUid, object }: Replacement): Promise<boolean> {
    const { cluster } = this.runtime;
    const present = await cluster.get(resource, object.metadata).catch(ignoreNotFound);
    if (present === undefined) await cluster.create(resource, object);
    if (present?.metadata.uid !== oldUid) return true;
    if (present.metadata.deletionTimestamp === undefined) return false;
    throw new Error("the old one is still being deleted");
  }

  private async forget(replacement: Replacement): Promise<void> {
    await this.runtime.cluster.delete(configMaps, this.recordOf(replacement)).catch(ignoreNotFound);
  }

  private recordOf({ oldUid }: Replacement): ObjectName {
    return { namespace: this.namespace, name: `berth-replacement-${oldUid}` };
  }
}
