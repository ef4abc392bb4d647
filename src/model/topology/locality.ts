import { PREFER_TOPOLOGY_ANNOTATION, REQUIRE_TOPOLOGY_ANNOTATION } from "../../api/berth/names.ts";
import type { Labels } from "../../api/selector.ts";

/** How close together a gang's nodes must be, as node labels of which they share one value. */
export interface Locality {
  readonly required: readonly string[];
  /** The narrowest first. */
  readonly preferred: readonly string[];
}

/** What the annotations of a workload and of its parts ask for together. Undefined if nothing. */
export function localityOf(annotations: readonly (Labels | undefined)[]): Locality | undefined {
  if (!annotations.some((each) => each?.[REQUIRE_TOPOLOGY_ANNOTATION] || each?.[PREFER_TOPOLOGY_ANNOTATION]))
    return undefined;
  const labelsIn = (name: string): string[] => [
    ...new Set(
      annotations.flatMap((each) =>
        String(each?.[name] ?? "")
          .split(",")
          .flatMap((label) => label.trim() || []),
      ),
    ),
  ];
  return { required: labelsIn(REQUIRE_TOPOLOGY_ANNOTATION), preferred: labelsIn(PREFER_TOPOLOGY_ANNOTATION) };
}

/** Another scheduler would put the pods wherever it likes. */
export function foreignLocalityFault(locality: Locality | undefined, scheduler: string): string | undefined {
  if (!locality?.required.length) return undefined;
  return `${REQUIRE_TOPOLOGY_ANNOTATION} cannot be honoured, since its pods name the scheduler "${scheduler}"`;
}
