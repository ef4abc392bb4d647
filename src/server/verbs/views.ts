import type { Kind } from "../../api/kind.ts";
import type { Draft, KubeObject, Stored } from "../../api/object.ts";
import { Encoded } from "../../store/revision.ts";
import type { ApiRequest } from "../request.ts";

/** A value, or a promise of it where a webhook had to be asked. Staying synchronous keeps a write atomic. */
export type Soon<T> = T | Promise<T>;

export function andThen<T, U>(value: Soon<T>, next: (value: T) => Soon<U>): Soon<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Stored objects as this version of the kind shows them. */
export function presentAll({ view }: Kind, stored: readonly Encoded[]): Soon<readonly Encoded[]> {
  if (view === undefined || stored.length === 0) return stored;
  return andThen(view.fromStored(stored.map(({ object }) => object)), (objects) =>
    objects.map((object, i) => (object === stored[i]?.object ? stored[i] : new Encoded(object as Stored))),
  );
}

export function present(kind: Kind, stored: Encoded): Soon<Encoded> {
  return kind.view ? andThen(presentAll(kind, [stored]), ([shown]) => shown as Encoded) : stored;
}

export function toStored({ view }: Kind, object: Draft<KubeObject>, old: Stored | undefined): Soon<Draft<KubeObject>> {
  return view ? andThen(view.toStored(object, old), withOwnMetadata) : object;
}

/** The request as the stored kind's, if it came through a view whose writes go on as that kind. */
export function forwarded(request: ApiRequest): ApiRequest | undefined {
  const kind = request.kind.view?.writtenAs;
  return kind && { ...request, kind, sentAs: request.kind };
}

/** A copy whose metadata may be changed at its top level. */
export function withOwnMetadata<T extends KubeObject>(object: T): Draft<T> {
  return { ...object, metadata: { ...object.metadata } } as Draft<T>;
}
