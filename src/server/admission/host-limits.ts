import { HOST_RUNTIME_CLASS } from "../../api/berth/names.ts";
import { podLimits } from "../../api/pod-resources.ts";
import { jobs, pods } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Pod, PodSpec } from "../../api/types/core-v1.ts";
import { type Attempt, definePlugin, type Extension } from "../extension.ts";

function warn({ operation, request }: Pick<Attempt, "operation" | "request">, spec: PodSpec | undefined): void {
  if (operation !== "CREATE" || spec?.runtimeClassName !== HOST_RUNTIME_CLASS) return;
  const limits = podLimits(spec);
  for (const name of ["cpu", "ephemeral-storage"]) {
    if (limits.has(name)) request.warnings.push(`the ${name} limit is not enforced on a host process`);
  }
}

const onPods = definePlugin<Pod>({ resources: [pods], validate: (attempt) => warn(attempt, attempt.object?.spec) });
const onJobs = definePlugin<Job>({
  resources: [jobs],
  validate: (attempt) => warn(attempt, attempt.object?.spec?.template?.spec),
});

/** Such limits are stored and count for placement, which could pass for being enforced. */
export const hostLimits: Extension = () => ({ admission: [onPods, onJobs] });
