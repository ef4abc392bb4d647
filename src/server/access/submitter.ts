import { SUBMITTER_ANNOTATION, SUBMITTER_GROUPS_ANNOTATION } from "../../api/berth/names.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import type { User } from "../request.ts";

export { submitterOf } from "../../api/berth/submitter.ts";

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
