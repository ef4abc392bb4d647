import { namespaceLifecycle } from "./admission/namespace-lifecycle.ts";
import type { Extension } from "./extension.ts";
import { systemNamespaces } from "./system-namespaces.ts";

/** In the order in which they admit a write. */
export function standardExtensions(): readonly Extension[] {
  return [systemNamespaces, namespaceLifecycle];
}
