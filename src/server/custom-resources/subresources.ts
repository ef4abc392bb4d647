import { memberAt, memberOf } from "../../api/json.ts";
import type { FieldPath } from "../../api/field-path.ts";
import type { Facet, ScaleAccess } from "../../api/kind.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import type { CustomResourceSubresourceScale } from "../../api/types/apiextensions-v1.ts";

const MAX_REPLICAS = 2 ** 31 - 1;

const stepsOf = (path: string): string[] => path.slice(1).split(".");

/** Unlike a built-in kind's, it leaves the metadata alone too. */
export function customStatusFacet(validate: Facet<KubeObject>["validate"]): Facet<KubeObject> {
  return {
    merge(incoming, old) {
      const metadata = { ...old.metadata, managedFields: incoming.metadata.managedFields };
      return { ...old, metadata, status: memberOf(incoming, "status") } as Draft<KubeObject>;
    },
    validate,
  };
}

export function scaleAccess(paths: CustomResourceSubresourceScale): ScaleAccess<KubeObject> {
  return {
    replicasPath: stepsOf(paths.specReplicasPath),
    statusReplicas: (object) => Number(memberAt(object, stepsOf(paths.statusReplicasPath))) || 0,
    selector(object) {
      const selector = paths.labelSelectorPath && memberAt(object, stepsOf(paths.labelSelectorPath));
      return typeof selector === "string" ? selector : undefined;
    },
  };
}

export function checkScaleFields(paths: CustomResourceSubresourceScale, object: KubeObject, at: FieldPath): void {
  for (const path of [paths.specReplicasPath, paths.statusReplicasPath]) {
    const count = memberAt(object, stepsOf(path)) ?? 0;
    if (typeof count !== "bigint" && !Number.isInteger(count)) at.child(path).invalid(count, "should be an integer");
    else if (Number(count) < 0) at.child(path).invalid(count, "should be a non-negative integer");
    else if (Number(count) > MAX_REPLICAS)
      at.child(path).invalid(count, `should be less than or equal to ${MAX_REPLICAS}`);
  }
  const path = paths.labelSelectorPath;
  const selector = (path && memberAt(object, stepsOf(path))) ?? "";
  if (path && typeof selector !== "string") at.child(path).invalid(selector, "should be a string");
}
