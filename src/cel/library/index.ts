import type { Library, Overload } from "../overload.ts";
import { authorization } from "./authorization.ts";
import { conversions } from "./conversions.ts";
import { interpolation } from "./interpolation.ts";
import { lists, listTransformations } from "./lists.ts";
import { namedFormats } from "./named-formats.ts";
import { network } from "./network.ts";
import { operators } from "./operators.ts";
import { optionals } from "./optionals.ts";
import { patterns } from "./patterns.ts";
import { quantities } from "./quantity.ts";
import { semvers } from "./semver.ts";
import { strings } from "./strings.ts";
import { time } from "./time.ts";
import { urls } from "./url.ts";

const PARTS = [
  operators,
  conversions,
  time,
  strings,
  interpolation,
  patterns,
  lists,
  optionals,
  quantities,
  semvers,
  urls,
  network,
  namedFormats,
  authorization,
];

function lazyLibrary(parts: readonly (() => Overload[])[]): () => Library {
  let library: Map<string, Overload[]> | undefined;
  return () => {
    if (library) return library;
    library = new Map();
    for (const overload of parts.flatMap((part) => part()))
      library.set(overload.name, [...(library.get(overload.name) ?? []), overload]);
    return library;
  };
}

/** CEL's standard functions, and those that Kubernetes 1.34 adds for a new expression. */
export const kubernetesLibrary = lazyLibrary(PARTS);

/** With those that it runs only in a stored one. */
export const extendedLibrary = lazyLibrary([...PARTS, listTransformations]);
