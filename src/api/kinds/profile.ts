/** What `--kube-version` changes among the kinds. */
import { withPodsOf130 } from "../facts/pods-1.30.ts";
import type { FieldPath } from "../field-path.ts";
import { isJsonObject, type JsonObject, memberOf } from "../json.ts";
import type { Kind } from "../kind.ts";
import type { KubeVersion } from "../kube-version.ts";
import { GANG_ANNOTATION, GANG_SIZE_ANNOTATION } from "../berth/names.ts";
import { ipAddresses, resourceClaims, serviceCIDRs, volumeAttributesClasses } from "../resources.ts";
import { podPathOf } from "../workload-template.ts";

export const NO_POD_GROUPS =
  "Berth does not implement the PodGroup and Workload objects of Kubernetes 1.35 and later; to start pods together, " +
  `annotate them with ${GANG_ANNOTATION} and ${GANG_SIZE_ANNOTATION}, or submit a Job to a queue`;

const otherShape = (served: KubeVersion, advice: string, other: KubeVersion): string =>
  `this server has the profile of Kubernetes ${served}, where ${advice}; or start Berth with --kube-version ${other}`;

const IN_SOURCE = otherShape("1.30", "this field belongs under `source`", "1.34");

/** Dropping one of these as unknown would change what the pod means. */
const REFUSED_IN_SPEC = Object.entries({ schedulingGroup: NO_POD_GROUPS, workloadRef: NO_POD_GROUPS });
const REFUSED_IN_CLAIM: Readonly<Record<KubeVersion, readonly (readonly [string, string])[]>> = {
  "1.34": [
    ["source", otherShape("1.34", "`resourceClaimName` or `resourceClaimTemplateName` stands beside `name`", "1.30")],
  ],
  "1.30": Object.entries({ resourceClaimName: IN_SOURCE, resourceClaimTemplateName: IN_SOURCE }),
};

function refuse(holder: unknown, refused: readonly (readonly [string, string])[], at: FieldPath): void {
  if (!isJsonObject(holder)) return;
  for (const [name, why] of refused)
    if (holder[name] !== undefined && holder[name] !== null) at.child(name).forbidden(why);
}

function screenPodSpec(input: JsonObject, path: readonly string[], version: KubeVersion, root: FieldPath): void {
  let spec: unknown = input;
  let at = root;
  for (const step of path) {
    spec = memberOf(spec, step);
    at = at.child(step);
  }
  refuse(spec, REFUSED_IN_SPEC, at);
  if (isJsonObject(spec) && Array.isArray(spec.resourceClaims))
    spec.resourceClaims.forEach((entry, i) =>
      refuse(entry, REFUSED_IN_CLAIM[version], at.child("resourceClaims").at(i)),
    );
}

/** The kind as it takes pod specs under the profile. */
export function withPodsOf(version: KubeVersion, kind: Kind): Kind {
  const path = podPathOf(kind.resource.kind)?.concat("spec");
  if (!path) return kind;
  const screened: Kind = { ...kind, screen: (input, at) => screenPodSpec(input, path, version, at) };
  if (version === "1.34") return screened;
  const facets = kind.facets && Object.fromEntries(Object.entries(kind.facets).filter(([name]) => name !== "resize"));
  return { ...screened, schema: withPodsOf130(kind.schema), facets };
}

function isServedBy130({ resource }: Kind): boolean {
  return (
    resource.group !== resourceClaims.group &&
    ![ipAddresses, serviceCIDRs, volumeAttributesClasses].some((later) => later === resource)
  );
}

/** Takes the kinds of 1.34, and gives those that a server of the version has. */
export async function kindsOfVersion(version: KubeVersion, kinds: readonly Kind[]): Promise<readonly Kind[]> {
  const served =
    version === "1.34"
      ? kinds
      : [...kinds.filter(isServedBy130), ...(await import("./resource/v1alpha2/index.ts")).resourceKindsV1alpha2];
  return served.map((kind) => withPodsOf(version, kind));
}
