import { jsonEqual } from "../../api/json.ts";
import type { Stored } from "../../api/object.ts";
import type {
  CustomResourceDefinition,
  CustomResourceDefinitionNames,
  CustomResourceDefinitionSpec,
} from "../../api/types/apiextensions-v1.ts";
import type { Kinds } from "../extension.ts";
import type { WebhookClient } from "../webhook-client.ts";
import { isEstablished } from "./definition/conditions.ts";
import { kindsOf } from "./kinds.ts";
import { grantNames, type Naming } from "./naming.ts";

type Definition = Stored<CustomResourceDefinition>;

/** What has been decided for a definition. Its status follows a moment later. */
export interface Standing extends Naming {
  readonly definition: Definition;
  readonly isEstablished: boolean;
  /** The spec being served, under the accepted names. */
  readonly served: CustomResourceDefinitionSpec | undefined;
}

const NO_NAMES: CustomResourceDefinitionNames = { plural: "", kind: "" };

/** Decides which definitions get their names, and serves those in the same tick. */
export class Catalog {
  private readonly groups = new Map<string, Map<string, Standing>>();
  private readonly kinds: Kinds;
  private readonly webhooks: WebhookClient;
  private readonly onDecision: (name: string) => void;

  constructor(kinds: Kinds, webhooks: WebhookClient, onDecision: (name: string) => void) {
    this.kinds = kinds;
    this.webhooks = webhooks;
    this.onDecision = onDecision;
  }

  find(name: string): Standing | undefined {
    return this.groups.get(name.slice(name.indexOf(".") + 1))?.get(name);
  }

  put(definition: Definition): void {
    const { group } = definition.spec;
    const members = this.groups.get(group) ?? new Map<string, Standing>();
    this.groups.set(group, members);
    this.decide(definition, members);
    this.reconsider(members);
  }

  remove({ metadata, spec: { group, names } }: Definition): void {
    const members = this.groups.get(group);
    if (members?.get(metadata.name)?.served) this.kinds.serve({ group, plural: names.plural }, []);
    members?.delete(metadata.name);
    if (members?.size) this.reconsider(members);
    else this.groups.delete(group);
  }

  /** A name that one definition has given up may be what another waits for. */
  private reconsider(members: Map<string, Standing>): void {
    for (const { definition, verdict } of members.values())
      if (verdict.status !== "True") this.decide(definition, members);
  }

  private decide(definition: Definition, members: Map<string, Standing>): void {
    const { metadata, spec, status } = definition;
    const before = members.get(metadata.name);
    const builtIn = this.kinds.all().filter(({ resource, isCustom }) => !isCustom && resource.group === spec.group);
    const others = [
      ...builtIn.map(({ resource }) => resource),
      ...[...members.values()].filter((other) => other !== before).map(({ accepted }) => accepted),
    ];
    // Whatever its status claims, a definition never takes the place, and with it the objects, of a built-in kind.
    const isShadow = builtIn.some(({ resource }) => resource.plural === spec.names.plural);
    const held = isShadow ? NO_NAMES : (before?.accepted ?? status?.acceptedNames ?? NO_NAMES);
    const naming = grantNames(spec.names, held, others);
    const established =
      !isShadow && (naming.verdict.status === "True" || (before?.isEstablished ?? isEstablished(definition)));

    // Instances are deleted through the API, so one version must be served until they are gone.
    const needsDoor = metadata.deletionTimestamp !== undefined && !spec.versions.some(({ served }) => served);
    const versions = needsDoor
      ? spec.versions.map((version) => ({ ...version, served: version.storage }))
      : spec.versions;
    const served = established ? { ...spec, versions, names: naming.accepted } : undefined;
    if (served && !jsonEqual(served, before?.served))
      this.kinds.serve(
        { group: spec.group, plural: spec.names.plural },
        kindsOf({ metadata, spec: served }, this.webhooks),
      );
    members.set(metadata.name, { ...naming, definition, isEstablished: established, served });
    this.onDecision(metadata.name);
  }
}
