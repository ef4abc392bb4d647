import { sleep } from "../../api/clock.ts";
import { formatAge } from "../../api/duration.ts";
import { ignoreNotFound, messageOf } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import {
  clusterRoleBindings,
  customResourceDefinitions,
  deployments,
  leases,
  mutatingWebhookConfigurations,
  secrets,
} from "../../api/resources.ts";
import { loadKubeconfig } from "../../client/kubeconfig.ts";
import type { Runtime } from "../../client/runtime.ts";
import { KEY_SECRET } from "../../dispatch/records.ts";
import { followAuthorPolicy } from "../../dispatch/wrapper-authors.ts";
import { ItemResources } from "../../dispatch/wrapper-items.ts";
import { objectAt, textAt } from "../../model/wrapped-item.ts";
import { type Dependant, Handover } from "../../operator/handover.ts";
import { manifestsFor } from "../../operator/install/manifests.ts";
import { valuesWith } from "../../operator/install/values.ts";
import { LEASE_NAME, OPERATOR_NAME, WEBHOOK_NAME } from "../../operator/names.ts";
import { Failure } from "../exit-codes.ts";
import { readJobKinds } from "../job-kinds-flag.ts";
import { withRemoteRuntime } from "../session.ts";
import { interruption } from "../signals.ts";
import { say } from "../terminal.ts";

interface UninstallOptions {
  readonly kubeconfig?: string;
  readonly namespace: string;
  readonly jobKinds?: string;
  /** In seconds. */
  readonly timeout: number;
  readonly force?: boolean;
  readonly drainOnly?: boolean;
  readonly removeWebhook?: boolean;
}

const POLL_MS = 2000;
/** For API servers to learn that the webhook has gone, and to store what it had let through. */
const WEBHOOK_LAG_MS = 2000;
const MOST_LISTED = 10;
const WIDTH = 16;
const JOB_KINDS_FLAG = "--job-kinds=";

function listed(dependants: readonly Dependant[]): string {
  const titles = [...new Set(dependants.map(({ title }) => title))];
  const more = titles.length - MOST_LISTED;
  return titles.slice(0, MOST_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Resolves with the work that only waits, once there is no other. */
async function drained(
  { clock }: Runtime,
  find: () => Promise<Dependant[]>,
  { timeout, force }: UninstallOptions,
  outcome: string,
): Promise<Dependant[]> {
  const deadlineMs = clock.nowMs() + timeout * 1000;
  for (let shown = ""; ; await sleep(clock, Math.min(POLL_MS, deadlineMs - clock.nowMs()))) {
    const dependants = await find();
    const busy = listed(dependants.filter(({ handOver }) => !handOver));
    if (busy && force) say(`left with no scheduler for their later pods: ${busy}`);
    if (!busy || force) return dependants.filter(({ handOver }) => handOver);
    if (clock.nowMs() >= deadlineMs)
      throw new Failure(
        "refused",
        `${outcome}: after ${formatAge(timeout * 1000)} these still need Berth: ${busy}; wait longer, delete them, or use --force`,
      );
    if (busy !== shown) say(`waiting for ${(shown = busy)}`);
  }
}

/** Returns how many could not be handed over. An interruption lets those under way finish. */
async function handOverAll(dependants: readonly Dependant[], outcome: string): Promise<number> {
  if (dependants.length === 0) return 0;
  const remaining = dependants.values();
  let failures = 0;
  let isInterrupted = false;
  void interruption().then(() => (isInterrupted = true));
  const lane = async (): Promise<void> => {
    for (const { title, handOver } of remaining) {
      if (isInterrupted) return;
      await handOver?.().then(
        () => say(`${title} ${outcome}`),
        (error: unknown) => {
          failures++;
          say(`cannot hand over ${title}: ${messageOf(error)}`);
        },
      );
    }
  };
  await Promise.all(Array.from({ length: WIDTH }, lane));
  if (isInterrupted) throw new Error("interrupted, so Berth stays; run this again");
  return failures;
}

/** Returns whether there was one. Until it has gone, it hands new jobs to Berth. */
async function removeWebhook({ cluster, clock }: Runtime): Promise<boolean> {
  const deleting = cluster.delete(mutatingWebhookConfigurations, { name: WEBHOOK_NAME });
  if (!(await deleting.then(() => true, ignoreNotFound))) return false;
  say("removed the webhook; looking for work that was submitted meanwhile");
  await sleep(clock, WEBHOOK_LAG_MS);
  return true;
}

async function removeManifests({ cluster }: Runtime, namespace: string): Promise<void> {
  const resources = new ItemResources(cluster);
  for (const manifest of manifestsFor(namespace, valuesWith([])).filter(isJsonObject).toReversed()) {
    const resource = manifest["kind"] === customResourceDefinitions.kind ? undefined : await resources.of(manifest);
    const name = { namespace, name: textAt(objectAt(manifest, "metadata"), "name") };
    if (resource) await cluster.delete(resource, name, { propagationPolicy: "Background" }).catch(ignoreNotFound);
  }
  for (const name of [KEY_SECRET, WEBHOOK_NAME])
    await cluster.delete(secrets, { namespace, name }).catch(ignoreNotFound);
  await cluster.delete(leases, { namespace, name: LEASE_NAME }).catch(ignoreNotFound);
  say("removed the operator; the CRDs, their objects and the namespace stay");
}

/** The `--job-kinds` of the installed operator. Fails if that is in another namespace, where it would be left behind. */
async function installedJobKinds({ cluster }: Runtime, namespace: string): Promise<string | undefined> {
  const name = { namespace, name: OPERATOR_NAME };
  const binding = await cluster.get(clusterRoleBindings, { name: OPERATOR_NAME }).catch(ignoreNotFound);
  const home = binding?.subjects?.[0]?.namespace ?? namespace;
  if (home !== namespace)
    throw new Failure("refused", `nothing was changed: Berth is installed in ${home}; add --namespace ${home}`);
  const args = (await cluster.get(deployments, name).catch(ignoreNotFound))?.spec.template.spec?.containers[0]?.args;
  return args?.findLast((arg) => arg.startsWith(`${JOB_KINDS_FLAG}[`))?.slice(JOB_KINDS_FLAG.length);
}

export async function uninstall(options: UninstallOptions): Promise<void> {
  const { namespace } = options;
  await withRemoteRuntime(await loadKubeconfig(options.kubeconfig), async (runtime) => {
    const installed = options.drainOnly ? undefined : await installedJobKinds(runtime, namespace);
    const jobKinds = await readJobKinds(options.jobKinds ?? installed);
    const handover = new Handover(runtime, { jobKinds, authors: await followAuthorPolicy(runtime), namespace });
    const done = new Set<string>();
    // A wrapper stays as it is once its items have been created.
    const find = async (): Promise<Dependant[]> =>
      (await handover.dependants()).filter(({ title }) => !done.has(title));
    const sweep = async (outcome: string, earlierFailures = 0): Promise<void> => {
      const waiting = await drained(runtime, find, options, outcome);
      const failures = earlierFailures + (await handOverAll(waiting, "is now the default scheduler's"));
      if (failures > 0 && !options.force)
        throw new Error(`${failures} could not be handed over, so Berth stays; run this again`);
      for (const { title } of waiting) done.add(title);
    };
    await sweep("nothing was changed", await handOverAll(await handover.interrupted(), "exists again"));
    if ((!options.drainOnly || options.removeWebhook) && (await removeWebhook(runtime)))
      await sweep("Berth stays, without the webhook for new jobs");
    if (!options.drainOnly) await removeManifests(runtime, options.namespace);
    if ((!options.drainOnly || options.removeWebhook) && (await handover.removePlaceholders()) > 0)
      say("removed the placeholders of devices; restart kube-scheduler, so that it counts its devices afresh");
  });
}
