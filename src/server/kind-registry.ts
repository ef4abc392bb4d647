import type { Kind } from "../api/kind.ts";
import { qualifiedName, type Resource } from "../api/resource.ts";
import { catalogOf, type CatalogGroup } from "./catalog.ts";
import { tableNameOf } from "./table-name.ts";
import type { Action, Computed, Kinds } from "./extension.ts";

type Named = Pick<Resource, "group" | "plural">;

/** The kinds and actions being served. */
export class KindRegistry implements Kinds {
  private cachedCatalog: readonly CatalogGroup[] | undefined;
  private readonly actions: Action[] = [];
  private readonly computed: Computed[] = [];
  private readonly versionsByName = new Map<string, readonly Kind[]>();
  private readonly kindsByTable = new Map<string, readonly Kind[]>();
  /** Reviews are addressed like kinds, but nothing is stored, so `all` leaves them out. */
  private readonly reviews = new Map<string, Kind>();
  private readonly onWithdrawal = new Map<Kind, Set<() => void>>();

  constructor(kinds: readonly Kind[]) {
    for (const kind of kinds) {
      const name = qualifiedName(kind.resource);
      this.versionsByName.set(name, [...(this.versionsByName.get(name) ?? []), kind]);
    }
  }

  get catalog(): readonly CatalogGroup[] {
    return (this.cachedCatalog ??= catalogOf(this.all(), this.actions, this.computed));
  }

  find(group: string, version: string, plural: string): Kind | undefined {
    return this.versionsByName
      .get(qualifiedName({ group, plural }))
      ?.find(({ resource }) => resource.version === version && resource.group === group);
  }

  findReview(group: string, version: string, plural: string): Kind | undefined {
    return this.reviews.get(`${group}/${version}/${plural}`);
  }

  findAction({ group, version, plural }: Resource, subresource: string): Action | undefined {
    return this.actions.find(
      ({ resource, subresource: name = "" }) =>
        name === subresource && resource.plural === plural && resource.group === group && resource.version === version,
    );
  }

  findComputed(group: string, version: string, plural: string): Computed | undefined {
    return this.computed.find(
      ({ kind: { resource } }) =>
        resource.plural === plural && resource.group === group && resource.version === version,
    );
  }

  all(): readonly Kind[] {
    return [...this.versionsByName.values()].flat();
  }

  equivalentsOf(kind: Kind): readonly Kind[] {
    const name = tableNameOf(kind);
    let kinds = this.kindsByTable.get(name);
    if (!kinds) this.kindsByTable.set(name, (kinds = this.all().filter((other) => tableNameOf(other) === name)));
    return kinds;
  }

  serve(resource: Named, versions: readonly Kind[]): void {
    const name = qualifiedName(resource);
    const withdrawn = this.versionsByName.get(name)?.filter((kind) => !versions.includes(kind)) ?? [];
    if (versions.length > 0) this.versionsByName.set(name, versions);
    else this.versionsByName.delete(name);
    this.kindsByTable.clear();
    this.cachedCatalog = undefined;
    for (const kind of withdrawn) for (const notify of this.onWithdrawal.get(kind) ?? []) notify();
  }

  addComputed(computed: Computed): void {
    this.computed.push(computed);
    this.cachedCatalog = undefined;
  }

  addAction(action: Action): void {
    this.actions.push(action);
    this.cachedCatalog = undefined;
    const { resource, subresource, body } = action;
    if (subresource) return;
    this.reviews.set(`${resource.group}/${resource.version}/${resource.plural}`, {
      resource,
      get schema() {
        return body.schema;
      },
    });
  }

  /** Calls `notify` if the kind stops being served. Returns a function that cancels this. */
  whenWithdrawn(kind: Kind, notify: () => void): () => void {
    const listeners = this.onWithdrawal.get(kind) ?? new Set();
    this.onWithdrawal.set(kind, listeners.add(notify));
    return () => {
      if (listeners.delete(notify) && listeners.size === 0) this.onWithdrawal.delete(kind);
    };
  }
}
