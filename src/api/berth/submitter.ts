import type { KubeObject } from "../object.ts";
import { SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION } from "./names.ts";

export interface Submitter {
  readonly name: string;
  readonly groups: readonly string[];
}

/** Who submitted the object, or the one that it descends from. Only the server writes this. */
export function submitterOf({ metadata: { annotations } }: KubeObject): Submitter | undefined {
  const name = annotations?.[SUBMITTER_ANNOTATION];
  return name === undefined
    ? undefined
    : { name, groups: JSON.parse(annotations?.[SUBMITTER_GROUPS_ANNOTATION] ?? "[]") as string[] };
}
