import { SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION } from "../../api/berth/names.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import type { User } from "../request.ts";

/** Who submitted the object, or the one that it descends from. Only the server writes this. */
export function submitterOf({ metadata: { annotations } }: KubeObject): User | undefined {
  const name = annotations?.[SUBMITTER_ANNOTATION];
  return name === undefined
    ? undefined
    : { name, groups: JSON.parse(annotations?.[SUBMITTER_GROUPS_ANNOTATION] ?? "[]") as string[] };
}

/** Replaces whatever the caller wrote there. */
export function stampSubmitter({ metadata }: Draft<KubeObject>, user: User | undefined): void {
  const { annotations } = metadata;
  if (user) {
    metadata.annotations = {
      ...annotations,
      [SUBMITTER_ANNOTATION]: user.name,
      [SUBMITTER_GROUPS_ANNOTATION]: JSON.stringify(user.groups),
    };
  } else if (annotations && (SUBMITTER_ANNOTATION in annotations || SUBMITTER_GROUPS_ANNOTATION in annotations)) {
    const others = Object.entries(annotations).filter(
      ([key]) => key !== SUBMITTER_ANNOTATION && key !== SUBMITTER_GROUPS_ANNOTATION,
    );
    metadata.annotations = others.length > 0 ? Object.fromEntries(others) : undefined;
  }
}
