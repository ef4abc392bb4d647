/** The members of one object that have no owner, or (for a nested scope) whose own members may not. */
export interface Scope {
  readonly skipped: ReadonlySet<string>;
  readonly metadata?: Scope;
}

const UNOWNED = ["apiVersion", "kind"];
const UNOWNED_METADATA = [
  "name",
  "namespace",
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "selfLink",
  "managedFields",
];
const METADATA_PREFIX = "metadata.";
const scopes = new Map<string, Scope>();

/** The scope of a whole object, for a write that cannot change the `ignored` fields. */
export function scopeWithout(ignored: readonly string[]): Scope {
  const key = ignored.join();
  let scope = scopes.get(key);
  if (scope === undefined) {
    const inMetadata = ignored.filter((path) => path.startsWith(METADATA_PREFIX));
    scope = {
      skipped: new Set([...UNOWNED, ...ignored]),
      metadata: {
        skipped: new Set([...UNOWNED_METADATA, ...inMetadata.map((path) => path.slice(METADATA_PREFIX.length))]),
      },
    };
    scopes.set(key, scope);
  }
  return scope;
}

export function scopeOfMember(scope: Scope | undefined, name: string): Scope | undefined {
  return name === "metadata" ? scope?.metadata : undefined;
}
