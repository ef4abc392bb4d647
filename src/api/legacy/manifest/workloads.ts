import { builtIn } from "../../facts/index.ts";
import { isJsonObject } from "../../json.ts";
import { hasNone } from "../../kinds/batch/job.ts";
import type { WorkloadSpec } from "../../kinds/workload.ts";
import type { Draft, KubeObject } from "../../object.ts";
import { apiVersionOf } from "../../resource.ts";
import { controllerRevisions, statefulSets } from "../../resources.ts";
import type { ControllerRevision, StatefulSet } from "../../types/apps-v1.ts";
import type * as old from "../../types/extensions-v1beta1.ts";
import type { Conversion } from "../conversion.ts";
import { jobConversion } from "../job.ts";
import { daemonSetConversion, defaultSelection, deploymentConversion, replicaSetConversion } from "../workloads.ts";
import { checkedCopy, type Note, type Upgrade } from "./step.ts";

type Workload = KubeObject & { readonly spec: WorkloadSpec };
type OneWay<T extends KubeObject> = Pick<Conversion<T>, "old" | "today" | "defaults" | "toToday">;

/** Early versions had a plain map of labels here. */
function nestSelector({ spec }: { spec: Draft<WorkloadSpec> }, note: Note): void {
  const { selector } = spec;
  const values = isJsonObject(selector) ? Object.values(selector) : [];
  if (values.length === 0 || !values.every((value) => typeof value === "string")) return;
  spec.selector = { matchLabels: selector as Record<string, string> };
  note("spec.selector", "is a plain map, a form that Kubernetes 1.5 already refused; it is now under matchLabels");
}

/** A patch, as kustomize takes them, would override its base with any default written into it. */
function isWhole({ spec }: Workload, hasOwnSelector: boolean): boolean {
  const template = spec?.template;
  const hasImages = template?.spec?.containers?.every(({ image }) => image) ?? false;
  return hasImages && (!hasOwnSelector || spec.selector !== undefined || !hasNone(template.metadata?.labels));
}

function workload<T extends Workload>(conversion: OneWay<T>, remark?: (given: T, note: Note) => void): Upgrade {
  return (manifest, note) => {
    const object = checkedCopy<T>(builtIn(conversion.old).schema, manifest);
    const apiVersion = apiVersionOf(conversion.today);
    if (object.spec) nestSelector(object as Draft<Workload>, note);
    if (isWhole(object, conversion.today.kind !== "Job")) {
      remark?.(object, note);
      conversion.defaults?.(object as Draft<T>);
    } else if (conversion.defaults) {
      note("", "lacks pod labels or images, as a patch does, so the old defaults are not written into it");
    }
    return [{ ...(object.spec ? conversion.toToday(object) : object), apiVersion }];
  };
}

function remarkOnDeployment({ spec }: old.Deployment, note: Note): void {
  if (spec.rollbackTo) note("spec.rollbackTo", "is now an annotation, and asks for a rollback each time it is applied");
}

function remarkOnJob({ spec }: old.Job, note: Note): void {
  if (!("backoffLimit" in spec)) note("spec", "retried without end, which backoffLimit now says; today's default is 6");
  if (!spec.autoSelector && (spec.selector || !hasNone(spec.template.metadata?.labels)))
    note(
      "spec.selector",
      "is now a manualSelector, which claims any pod with these labels; remove both for a unique one",
    );
}

const statefulSet: OneWay<StatefulSet> = { old: statefulSets, today: statefulSets, toToday: (set) => set };

const controllerRevision: Upgrade = (manifest) => [
  { ...checkedCopy<ControllerRevision>(builtIn(controllerRevisions).schema, manifest), apiVersion: "apps/v1" },
];

/** apps/v1beta2 already had today's defaults. */
export const workloadUpgrades: Readonly<Record<string, Upgrade>> = {
  "extensions/v1beta1 Deployment": workload(deploymentConversion, remarkOnDeployment),
  "extensions/v1beta1 DaemonSet": workload(daemonSetConversion),
  "extensions/v1beta1 ReplicaSet": workload(replicaSetConversion),
  "extensions/v1beta1 Job": workload(jobConversion, remarkOnJob),
  "apps/v1beta1 Deployment": workload<old.Deployment>(
    {
      ...deploymentConversion,
      defaults(deployment) {
        defaultSelection(deployment);
        deployment.spec.revisionHistoryLimit ??= 2;
      },
    },
    remarkOnDeployment,
  ),
  "apps/v1beta1 StatefulSet": workload<StatefulSet>({
    ...statefulSet,
    defaults(set) {
      defaultSelection(set);
      (set.spec.updateStrategy ??= {}).type ||= "OnDelete";
    },
  }),
  "apps/v1beta1 ControllerRevision": controllerRevision,
  "apps/v1beta2 Deployment": workload({ ...deploymentConversion, defaults: undefined }),
  "apps/v1beta2 DaemonSet": workload({ ...daemonSetConversion, defaults: undefined }),
  "apps/v1beta2 ReplicaSet": workload({ ...replicaSetConversion, defaults: undefined }),
  "apps/v1beta2 StatefulSet": workload(statefulSet),
  "apps/v1beta2 ControllerRevision": controllerRevision,
};
