/** What the webhook does with each write that the API server shows it. */
import type { AppWrapper } from "../../api/berth/app-wrapper.ts";
import { usualPluralOf } from "../../api/berth/author-policy.ts";
import { DEFAULT_SCHEDULER_NAME, QUEUE_LABEL, SCHEDULER_NAME, SUBMITTER_ANNOTATION } from "../../api/berth/names.ts";
import { itemPathOf, itemsOf } from "../../api/berth/wrapped-items.ts";
import { isJsonObject } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseApiVersion, qualifiedName, type Resource } from "../../api/resource.ts";
import { subjectAccessReviews } from "../../api/resources.ts";
import type { UserInfo } from "../../api/types/authentication-v1.ts";
import type { SubjectAccessReview } from "../../api/types/authorization-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import { ItemResources } from "../../dispatch/wrapper-items.ts";
import {
  adapterFor,
  batchJobAdapter,
  isQueuedAlone,
  type JobAdapter,
  schedulerAt,
} from "../../model/job-kinds/adapter.ts";
import { valueAt } from "../../model/job-kinds/paths.ts";
import type { JobKind } from "../../model/job-kinds/table.ts";
import { textAt } from "../../model/wrapped-item.ts";

export interface AdmissionRequest {
  readonly uid: string;
  readonly resource: { readonly group: string; readonly resource: string };
  readonly namespace?: string;
  readonly userInfo: UserInfo;
  readonly object: KubeObject;
  readonly oldObject?: KubeObject | null;
}

export interface Verdict {
  readonly refusal?: { readonly code: number; readonly reason: string; readonly message: string };
  readonly patch?: readonly object[];
  readonly warnings?: readonly string[];
}

/** The JSON Patch operation that sets a field, along with any map that is missing on the way to it. */
function setting(object: unknown, steps: readonly string[], value: unknown): object {
  let depth = 1;
  for (let parent = object; depth < steps.length; depth++) {
    parent = Array.isArray(parent) || isJsonObject(parent) ? Reflect.get(parent, steps[depth - 1] ?? "") : undefined;
    if (parent === undefined || parent === null) break;
  }
  const pointer = steps.slice(0, depth).map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  return {
    op: "add",
    path: pointer.join(""),
    value: steps.slice(depth).reduceRight((inner, step) => ({ [step]: inner }), value),
  };
}

export class Reviewer {
  private readonly adapters: ReadonlyMap<string, JobAdapter>;
  private readonly resources: ItemResources;
  private readonly cluster: Cluster;
  private readonly jobKinds: readonly JobKind[];

  constructor(cluster: Cluster, jobKinds: readonly JobKind[]) {
    const adapters = [batchJobAdapter, ...jobKinds.map(adapterFor)];
    this.adapters = new Map(adapters.map((adapter) => [qualifiedName(adapter.resource), adapter]));
    this.resources = new ItemResources(cluster);
    this.cluster = cluster;
    this.jobKinds = jobKinds;
  }

  /** A new job is suspended and handed to Berth's scheduler. Jobs and wrappers are stamped with their author for good. */
  mutate({ resource, userInfo, object, oldObject }: AdmissionRequest): Verdict {
    const name = qualifiedName({ group: resource.group, plural: resource.resource });
    const adapter = this.adapters.get(name);
    // Before it had the label, anyone could write what they liked there.
    const wasStamped = adapter === undefined || oldObject?.metadata.labels?.[QUEUE_LABEL] !== undefined;
    const author = (wasStamped && oldObject?.metadata.annotations?.[SUBMITTER_ANNOTATION]) || userInfo.username;
    const stamp = setting(object, ["metadata", "annotations", SUBMITTER_ANNOTATION], author ?? "");
    if (oldObject || adapter === undefined || !isQueuedAlone(object, this.jobKinds)) return { patch: [stamp] };
    const message = adapter.faultOf(object);
    if (message !== undefined) return { refusal: { code: 422, reason: "Invalid", message } };
    const patch = [stamp];
    const warnings = new Set<string>();
    if (valueAt(object, adapter.suspendPath) !== true)
      patch.push(setting(object, adapter.suspendPath.split("."), true));
    for (const spec of adapter.podSpecsOf(object)) {
      const scheduler = schedulerAt(spec);
      if (scheduler === DEFAULT_SCHEDULER_NAME)
        patch.push(setting(object, [...spec.steps, "schedulerName"], SCHEDULER_NAME));
      else if (scheduler !== SCHEDULER_NAME)
        warnings.add(
          `Berth will queue it, but not place its pods: they name the scheduler ${JSON.stringify(scheduler)}`,
        );
    }
    return { patch, warnings: [...warnings] };
  }

  /** The author of a wrapper must be allowed to create each of its items. */
  async validate({ namespace, userInfo, object }: AdmissionRequest): Promise<Verdict> {
    const wrapper: AppWrapper = object;
    const asked = new Set<string>();
    for (const [index, { generictemplate }] of itemsOf(wrapper).entries()) {
      const [apiVersion, kind] = [textAt(generictemplate, "apiVersion"), textAt(generictemplate, "kind")];
      // An item without a type is never created.
      if (!apiVersion || !kind || asked.has(`${apiVersion} ${kind}`)) continue;
      asked.add(`${apiVersion} ${kind}`);
      const resource = (await this.resources.of(generictemplate)) ?? {
        ...parseApiVersion(apiVersion),
        plural: usualPluralOf(kind),
      };
      if (await this.mayCreate(userInfo, namespace, resource)) continue;
      const lack = `User "${userInfo.username}" cannot create ${qualifiedName(resource)} in the namespace "${namespace}"`;
      return { refusal: { code: 403, reason: "Forbidden", message: `${itemPathOf(wrapper, index)}: ${lack}` } };
    }
    return {};
  }

  private async mayCreate(
    { username: user, uid, groups, extra }: UserInfo,
    namespace: string | undefined,
    { group, version, plural: resource }: Pick<Resource, "group" | "version" | "plural">,
  ): Promise<boolean> {
    const spec = {
      user,
      uid,
      groups,
      extra,
      resourceAttributes: { verb: "create", namespace, group, version, resource },
    };
    const body = { apiVersion: "authorization.k8s.io/v1", kind: subjectAccessReviews.kind, spec };
    const call = { method: "POST", subresource: "", body } as const;
    return (
      (await this.cluster.call<SubjectAccessReview>(subjectAccessReviews, { name: "" }, call)).status?.allowed === true
    );
  }
}
