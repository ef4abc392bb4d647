/** Finds the workload that a name on the command line means. */
import { ARRAY_LABEL } from "../api/berth/names.ts";
import { ignoreForbidden } from "../api/errors.ts";
import { claimEntriesOf } from "../api/pod-claims.ts";
import type { Resource } from "../api/resource.ts";
import {
  jobs,
  pods,
  resourceClaimParameters,
  resourceClaimTemplates,
  resourceClaimTemplatesV1alpha2,
  resourceQuotas,
} from "../api/resources.ts";
import { formatFieldSelector, formatLabelSelector } from "../api/selector.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { queueListingFrom } from "../dispatch/listing.ts";
import { podsItem } from "../model/queue-items.ts";
import type { QueueItem } from "../model/queue-rows.ts";
import { Failure } from "./exit-codes.ts";
import { readQueue, type Scope, type Snapshot, snapshotOf, sourceIn } from "./workloads.ts";

/** `NAME` or `KIND/NAME`. The kind is in lower case, and empty if it is left out. */
function parseReference(reference: string): { kind: string; name: string } {
  const slash = reference.indexOf("/");
  return { kind: reference.slice(0, Math.max(slash, 0)).toLowerCase(), name: reference.slice(slash + 1) };
}

/** What in its namespace a Job's row rests on, whatever their names. */
const SUPPORTING: readonly Resource[] = [
  resourceQuotas,
  resourceClaimTemplates,
  resourceClaimTemplatesV1alpha2,
  resourceClaimParameters,
];

/**
 * As much of the queue as the reference needs. A namespace may hold a hundred thousand pods, and `job/NAME` is read
 * without them. A bare name needs them all: it may be a gang's too, and no selector finds a gang.
 */
export async function readAround(scope: Scope, reference: string): Promise<Snapshot> {
  const { kind, name } = parseReference(reference);
  if (kind !== "job") return readQueue(scope);
  const all = sourceIn(scope);
  const fieldSelector = formatFieldSelector([{ field: "metadata.name", operator: "=", value: name }]);
  const named = sourceIn(scope, { fieldSelector });
  const namesakes = await queueListingFrom((resource) => (SUPPORTING.includes(resource) ? all : named)(resource));
  const [item, rival] = snapshotOf(scope, namesakes).items;
  const [job] = namesakes.jobs;
  if (job === undefined || item?.object !== job || rival) return readQueue(scope);
  const { selector, template } = job.spec;
  const sharesClaims = claimEntriesOf(template.spec).some(({ resourceClaimName }) => resourceClaimName);
  if (sharesClaims) return readQueue(scope);
  const own = await sourceIn(scope, { labelSelector: formatLabelSelector(selector) })(pods);
  return snapshotOf(scope, { ...namesakes, pods: own });
}

/** The tasks of the array of that name, unless a workload has it too. */
export function tasksOf({ items }: Snapshot, name: string): QueueItem[] {
  if (items.some(({ row }) => row.name === name)) return [];
  return items.filter(({ resource, object }) => resource === jobs && object.metadata.labels?.[ARRAY_LABEL] === name);
}

/** Takes `NAME` or `KIND/NAME`. A pod's name is the last resort, and gives that pod as if it were alone. */
export async function findWorkload(scope: Scope, snapshot: Snapshot, reference: string): Promise<QueueItem> {
  const { kind, name } = parseReference(reference);
  const matches = snapshot.items.filter(
    ({ row }) => row.name === name && (kind === "" || row.kind.toLowerCase() === kind),
  );
  if (matches.length > 1) {
    const choices = matches.map(({ row }) => `${row.kind.toLowerCase()}/${name}`).join(" or ");
    throw new Failure("usage", `"${name}" is ambiguous; say ${choices}`);
  }
  if (matches[0]) return matches[0];
  const pod = (kind === "" || kind === "pod") && [...snapshot.pods].find(({ metadata }) => metadata.name === name);
  if (pod) return loneItemOf(pod);
  const [task] = tasksOf(snapshot, name);
  if (task) throw new Failure("usage", `"${name}" is an array; name one of its tasks, such as ${task.row.name}`);
  const advice = await whereElse(scope, name);
  throw new Failure("notFound", `no job named "${reference}" in namespace ${scope.namespace}; ${advice}`);
}

/** `berth queue` lists every namespace, so a name from there may well be in another. */
async function whereElse(scope: Scope, name: string): Promise<string> {
  const wide = await readQueue({ ...scope, namespace: undefined }).catch(ignoreForbidden);
  const row = wide?.items.find((each) => each.row.name === name)?.row;
  return row ? `try -n ${row.namespace} ${row.kind.toLowerCase()}/${name}` : "`berth queue` lists them";
}

function loneItemOf(pod: Pod): QueueItem {
  const classes = { priority: new Map(), runtime: new Map() };
  return podsItem(pod, [pod], undefined, { classes, schedulerNames: [], shared: (shape) => shape });
}
