/** Serves extensions/v1beta1. Load this module with `import()`, and only when the group is asked for. */
import { withPodsOf } from "../../api/kinds/profile.ts";
import { oldKinds } from "../../api/legacy/kinds.ts";
import type { Extension } from "../extension.ts";
import { rollbackAction } from "./rollback.ts";
import { securityPolicyAdmission } from "./security-policy/index.ts";
import { ThirdPartyDefinitions } from "./third-party.ts";

export const oldApi: Extension = (context) => {
  for (const kind of oldKinds) context.kinds.serve(kind.resource, [withPodsOf(context.kubeVersion, kind)]);
  const definitions = new ThirdPartyDefinitions(context);
  return {
    admission: [securityPolicyAdmission(context), definitions.admission],
    actions: [rollbackAction(context)],
    start: () => definitions.follow(),
  };
};
