import { alreadyExists, ApiError, ignoreNotFound, invalid } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { annotated } from "../../api/legacy/conversion.ts";
import { definitionOf } from "../../api/legacy/third-party-resource.ts";
import type { KubeObject } from "../../api/object.ts";
import { customResourceDefinitions, thirdPartyResources } from "../../api/resources.ts";
import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import type { ThirdPartyResource } from "../../api/types/extensions-v1beta1.ts";
import { definePlugin, type ServerContext } from "../extension.ts";

/** On a definition: the name of the ThirdPartyResource that it was made for. */
const SOURCE = "berth.dev/third-party-resource";
const fieldManager = "third-party-resources";

const sourceOf = (definition: KubeObject | undefined): string | undefined => definition?.metadata.annotations?.[SOURCE];
const definitionNameFor = (name: string): string => definitionOf({ metadata: { name } }).metadata.name ?? "";

function wantedDefinition({ metadata: { name }, ...resource }: ThirdPartyResource): CustomResourceDefinition {
  const definition = definitionOf({ ...resource, metadata: { name } });
  return { ...definition, metadata: annotated(definition.metadata, { [SOURCE]: name }) };
}

/** Somebody has applied a definition of their own over ours, which is how one migrates. It is then theirs. */
function isTakenOver({ metadata }: CustomResourceDefinition): boolean {
  return (metadata.managedFields ?? []).some(({ manager, subresource }) => manager !== fieldManager && !subresource);
}

/** Keeps a CustomResourceDefinition for each ThirdPartyResource. Its objects go when the resource does. */
export class ThirdPartyDefinitions {
  readonly admission = definePlugin<ThirdPartyResource>({
    resources: [thirdPartyResources],
    validate: ({ object, old }) => (object && !old ? this.checkDefinition(object) : undefined),
    guard: ({ object, old }) => (object && !old ? this.checkUnclaimed(object.metadata.name ?? "") : undefined),
  });
  private readonly context: ServerContext;
  private work: Promise<void> = Promise.resolve();

  constructor(context: ServerContext) {
    this.context = context;
  }

  /** Resolves once what was stored at the start is served. */
  follow(): Promise<void> {
    const { state } = this.context;
    state.observe(thirdPartyResources, (resource, old) => this.enqueue((resource ?? old)?.metadata.name));
    state.observe(customResourceDefinitions, (definition, old) => {
      if (!definition || !old) this.enqueue(sourceOf(definition ?? old));
    });
    return this.work;
  }

  private enqueue(name: string | undefined): void {
    if (name === undefined) return;
    this.work = this.work
      .then(() => (this.context.signal.aborted ? undefined : this.reconcile(name)))
      .catch((error: unknown) => this.context.reportError(`serving the ThirdPartyResource ${name}`, error));
  }

  private async reconcile(name: string): Promise<void> {
    const { state, clusterAs } = this.context;
    const resource = state.get(thirdPartyResources, { name });
    const address = { name: definitionNameFor(name) };
    const existing = state.get(customResourceDefinitions, address);
    if (existing && (sourceOf(existing) !== name || existing.metadata.deletionTimestamp || isTakenOver(existing)))
      return;
    if (resource) {
      const patch = { type: "apply", body: wantedDefinition(resource) } as const;
      await clusterAs().patch(customResourceDefinitions, address, patch, { fieldManager });
    } else if (existing) await clusterAs().delete(customResourceDefinitions, address).catch(ignoreNotFound);
  }

  /** A resource whose definition would be refused is refused itself, rather than stored to no effect. */
  private async checkDefinition(resource: ThirdPartyResource): Promise<void> {
    const { name = "" } = resource.metadata;
    if (sourceOf(this.context.state.get(customResourceDefinitions, { name: definitionNameFor(name) })) === name) return;
    try {
      await this.context.clusterAs().create(customResourceDefinitions, wantedDefinition(resource), { dryRun: true });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const at = FieldPath.root().child("metadata").child("name");
      at.invalid(name, `cannot be served: ${error.message}`);
      throw invalid(thirdPartyResources, name, at.faults);
    }
  }

  /** `cron-tab` and `crontab` would have one plural. */
  private checkUnclaimed(name: string): void {
    const wanted = definitionNameFor(name);
    for (const { metadata } of this.context.state.list(thirdPartyResources))
      if (definitionNameFor(metadata.name) === wanted) throw alreadyExists(thirdPartyResources, metadata.name);
  }
}
