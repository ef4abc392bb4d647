/** The checks on `resource.k8s.io` that a kind cannot make by itself. */
import { messageOf, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { selectorsIn, type PlacedSelector } from "../../api/kinds/resource/selectors.ts";
import { memoize } from "../../api/memo.ts";
import type { KubeObject } from "../../api/object.ts";
import * as resources from "../../api/resources.ts";
import type { ResourceClaim, ResourceClaimTemplate } from "../../api/types/resource-v1.ts";
import { definePlugin, type Attempt, type Extension, type LatestState } from "../extension.ts";

type Compiler = typeof import("../../cel/devices.ts");
type SelectorCheck = (selector: PlacedSelector, version: string) => void;

const ADMIN_ACCESS_LABEL = "resource.kubernetes.io/admin-access";

export function selectorCheckOf({
  compileDeviceSelector,
  compileNamedResourcesSelector,
  COST_LIMIT,
}: Compiler): SelectorCheck {
  // Every claim made from a template repeats its expressions.
  const costOrFault = (
    compile: typeof compileDeviceSelector | typeof compileNamedResourcesSelector,
  ): ((text: string) => number | string) =>
    memoize((text) => {
      try {
        return compile(text, { isStored: false }).maxCost;
      } catch (error) {
        return messageOf(error);
      }
    });
  const [ofDevices, ofNamedResources] = [
    costOrFault(compileDeviceSelector),
    costOrFault(compileNamedResourcesSelector),
  ];
  return ({ text, at }, version) => {
    // The older API bounds neither lists nor strings, so it has no estimate, only the limit at run time.
    const isEstimated = version !== "v1alpha2";
    const outcome = (isEstimated ? ofDevices : ofNamedResources)(text);
    if (typeof outcome === "string") at.invalid(text, `compilation failed: ${outcome}`);
    else if (isEstimated && outcome > COST_LIMIT) at.forbidden(`too complex, exceeds cost limit of ${COST_LIMIT}`);
  };
}

let checkSelector: SelectorCheck | undefined;

function validateSelectors(attempt: Attempt): Promise<void> | undefined {
  const { request, object, old } = attempt;
  if (!object || request.subresource) return undefined;
  if (old && "spec" in old && "spec" in object && object.spec === old.spec) return undefined;
  const { resource } = request.kind;
  const at = FieldPath.root();
  const stored = new Set(old && selectorsIn(resource, old, at).map(({ text }) => text));
  const fresh = selectorsIn(resource, object, at).filter(({ text }) => !stored.has(text));
  if (fresh.length === 0) return undefined;
  if (!checkSelector) {
    return import("../../cel/devices.ts").then((compiler) => {
      checkSelector ??= selectorCheckOf(compiler);
      return validateSelectors(attempt);
    });
  }
  for (const selector of fresh) checkSelector(selector, resource.version);
  refuseFaults(resource, object.metadata.name ?? "", at.faults);
  return undefined;
}

/** Admin access reaches devices that others hold, so the namespace must allow it: to ask for it, and to be given it. */
function validateAdminAccess(state: LatestState, attempt: Attempt<ResourceClaim | ResourceClaimTemplate>): void {
  const { request, object, old } = attempt;
  if (!object) return;
  const root = FieldPath.root();
  let at: FieldPath;
  let index: number | undefined;
  if (!old) {
    const spec = "spec" in object.spec ? object.spec.spec : object.spec;
    index = spec.devices?.requests?.findIndex(({ exactly }) => exactly?.adminAccess);
    at = root.child("spec").child("devices").child("requests");
  } else if ("status" in object && "status" in old && !old.status?.allocation) {
    index = object.status?.allocation?.devices?.results?.findIndex(({ adminAccess }) => adminAccess);
    at = root.child("status").child("allocation").child("devices").child("results");
  } else return;
  if (index === undefined || index < 0) return;
  if (state.get(resources.namespaces, { name: request.namespace })?.metadata.labels?.[ADMIN_ACCESS_LABEL] === "true")
    return;
  at.at(index)
    .child("adminAccess")
    .forbidden(
      `admin access to devices requires the \`${ADMIN_ACCESS_LABEL}: true\` label on the containing namespace`,
    );
  refuseFaults(request.kind.resource, object.metadata.name ?? "", root.faults);
}

export const deviceChecks: Extension = ({ state }) => ({
  admission: [
    definePlugin<KubeObject>({
      resources: [
        resources.deviceClasses,
        resources.deviceTaintRules,
        resources.resourceClaims,
        resources.resourceClaimTemplates,
        resources.resourceClaimParameters,
        resources.resourceClassParameters,
      ],
      validate: validateSelectors,
    }),
    definePlugin<ResourceClaim | ResourceClaimTemplate>({
      resources: [resources.resourceClaims, resources.resourceClaimTemplates],
      validate: (attempt) => validateAdminAccess(state, attempt),
    }),
  ],
});
