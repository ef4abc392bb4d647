/** Hooks that most kinds with a `spec` declare alike. */
import type { FieldPath } from "../field-path.ts";
import { extended } from "../json.ts";
import type { Facet, Kind } from "../kind.ts";
import type { Draft, KubeObject } from "../object.ts";
import { check, type Rule } from "../validation/rules.ts";
import { semanticallyEqual } from "./core/semantic-equality.ts";

interface WithSpec<Spec> {
  readonly spec?: Spec;
}

export function specChanged({ spec }: WithSpec<unknown>, old: WithSpec<unknown>): boolean {
  return !semanticallyEqual(spec, old.spec);
}

/** A `validate` hook that skips a spec which the update left alone. */
export function validateSpec<Spec>(
  rule: Rule<Spec>,
): (object: WithSpec<Spec>, at: FieldPath, old: WithSpec<Spec> | undefined) => void {
  return ({ spec }, at, old) => {
    if (spec !== old?.spec) check(rule, spec, at.child("spec"));
  };
}

/** A subresource that writes the metadata, and whatever `accept` takes from the request. */
export function filteredFacet<T extends KubeObject>(
  accept: (incoming: T, old: T, nowMs: number) => Partial<T>,
  validate?: Facet<T>["validate"],
): Facet<T> {
  return {
    merge: (incoming, old, nowMs) =>
      ({ ...old, metadata: (incoming as T).metadata, ...accept(incoming as T, old, nowMs) }) as Draft<T>,
    validate,
  };
}

/** For a subresource through which labels, annotations and finalizers cannot be written. */
export function unchangedMetadata({ metadata }: KubeObject, old: KubeObject): KubeObject["metadata"] {
  return extended(old.metadata, { managedFields: metadata.managedFields });
}

/** A `status` subresource through which nothing else can be written. */
export function statusOnlyFacet<T extends KubeObject & { readonly status?: unknown }>(
  validate: Facet<T>["validate"],
): Facet<T> {
  return filteredFacet<T>(
    (incoming, old) => ({ metadata: unchangedMetadata(incoming, old), status: incoming.status }) as Partial<T>,
    validate,
  );
}

/** For fields behind a feature gate that is off by default. */
export function droppingGated<T extends KubeObject>(
  drop: (object: Draft<T>) => void,
): Pick<Kind<T>, "prepareCreate" | "prepareUpdate"> {
  return { prepareCreate: drop, prepareUpdate: drop };
}
