import { ARRAY_LABEL, ENGINE_LABEL, HOST_KEY } from "../../api/berth/names.ts";
import { hasCondition } from "../../api/conditions.ts";
import { ignoreForbidden, ignoreNotFound, isAlreadyExists, messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { jobs, nodes, pods, resourceClaimTemplates, secrets } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import { labelValue } from "../../api/validation/names.ts";
import { outcomeOf } from "../../model/job.ts";
import { isSimulated } from "../../model/node-kinds.ts";
import { Failure } from "../exit-codes.ts";
import type { Session } from "../session.ts";
import { say } from "../terminal.ts";
import { commandJob, environmentSecret, randomNameFor } from "./command-job.ts";
import { explainOldApi, gpuRequestOf, needsClaim, shareableSizes } from "./gpu-request.ts";
import type { JobOptions } from "./options.ts";
import { priorityClassFor } from "./priority.ts";

export interface Submission {
  /** The job's, or the array's. */
  readonly name: string;
  readonly jobs: readonly Stored<Job>[];
}

async function requireHostNode({ cluster }: Session, { image }: JobOptions): Promise<void> {
  const hosts = await cluster.list(nodes, { labelSelector: HOST_KEY }).catch(ignoreForbidden);
  const ready = hosts?.items.filter((node) => hasCondition(node, "Ready") && !isSimulated(node));
  if (ready?.length === 0) {
    throw new Failure(
      "refused",
      "nothing here can run a command: the cluster has no host node that is ready, and simulated nodes run nothing. " +
        "Start `berth up` without --no-host-node, or apply a Job with kubectl to try simulated nodes",
    );
  }
  if (image !== undefined && ready?.every(({ metadata }) => metadata.labels?.[ENGINE_LABEL] === undefined))
    throw new Failure(
      "refused",
      "--image needs a machine on which podman or docker answers; install one and start the node again, with --container-engine if it has --simulate",
    );
}

/** The name of an array stands for all its tasks. */
async function jobsNamed({ cluster, namespace }: Session, name: string): Promise<readonly Stored<Job>[]> {
  if (name === "" || !labelValue.test(name)) return [];
  const job = await cluster.get(jobs, { namespace, name }).catch(ignoreNotFound);
  return job ? [job] : (await cluster.list(jobs, { namespace, labelSelector: `${ARRAY_LABEL}=${name}` })).items;
}

const nameTaken = (name: string): Error =>
  new Failure("refused", `a job named ${name} exists; choose another --name, or \`berth cancel ${name}\``);

/** The server cannot tell that a job and an array, or two arrays, share the name by which they are cancelled. */
async function requireFreeName(session: Session, { name }: JobOptions): Promise<void> {
  if (name !== undefined && (await jobsNamed(session, name).catch(ignoreForbidden))?.length) throw nameTaken(name);
}

async function jobsAwaited(session: Session, name: string): Promise<string[]> {
  const { namespace } = session;
  const found = await jobsNamed(session, name);
  if (found.length === 0)
    throw new Failure(
      "notFound",
      `--after: no job named "${name}" in namespace ${namespace}; \`berth queue\` lists them`,
    );
  const failed = found.find((each) => outcomeOf(each) === "Failed");
  if (failed)
    throw new Failure("refused", `--after: job ${failed.metadata.name} has failed, so this one would never start`);
  return found.filter((each) => outcomeOf(each) === undefined).map(({ metadata }) => metadata.name);
}

/** A Job whose pods are refused is stored all the same, and would wait without a word. */
async function tryOutPod({ cluster, namespace }: Session, { spec }: Job): Promise<void> {
  const pod = { ...spec.template, metadata: { ...spec.template.metadata, namespace, generateName: "trial-" } };
  await cluster.create(pods, pod, { dryRun: true }).catch((error: unknown) => {
    const [, cause = ""] = /is forbidden: (.*)/s.exec(messageOf(error)) ?? [];
    if (cause.startsWith("exceeded quota")) say(`the job will wait for room: ${cause}`);
    // One who may create Jobs need not have the right to create pods.
    else if (cause && !cause.includes('cannot create resource "pods"'))
      throw new Failure("refused", `the job's pods would be refused: ${cause}`);
  });
}

export async function deleteJobs({ cluster }: Session, doomed: readonly Stored<Job>[]): Promise<void> {
  const remove = ({ metadata }: Stored<Job>): Promise<void> =>
    cluster
      .delete(jobs, metadata, { propagationPolicy: "Background", preconditions: { uid: metadata.uid } })
      .catch(ignoreNotFound);
  await Promise.all(doomed.map(remove));
}

/** If any part is refused, what has been made is removed again. */
export async function createJobs(session: Session, argv: readonly string[], options: JobOptions): Promise<Submission> {
  const { cluster, namespace } = session;
  const {
    name = randomNameFor(argv[0] ?? options.image?.replace(/:[^/]*$/, "") ?? ""),
    priority,
    after = [],
    array,
  } = options;
  const [awaited, request, priorityClassName] = await Promise.all([
    Promise.all(after.flatMap((text) => text.split(",")).map((each) => jobsAwaited(session, each))),
    needsClaim(options) ? shareableSizes(cluster, options).then((sizes) => gpuRequestOf(options, sizes)) : undefined,
    priority && priorityClassFor(cluster, priority),
    requireHostNode(session, options),
    requireFreeName(session, options),
  ]);
  /** They go when the last of the Jobs does. */
  const belongings: { resource: Resource; object: Stored }[] = [];
  const created: Stored<Job>[] = [];
  try {
    const secret = await cluster.create(
      secrets,
      environmentSecret(namespace, process.env, options.image !== undefined),
    );
    belongings.push({ resource: secrets, object: secret });
    const template = request && {
      metadata: { namespace, generateName: "berth-gpu-" },
      spec: { spec: { devices: { requests: [request] } } },
    };
    const claims = template && (await cluster.create(resourceClaimTemplates, template).catch(explainOldApi));
    if (claims) belongings.push({ resource: resourceClaimTemplates, object: claims });
    const made = { secretName: secret.metadata.name, claimTemplateName: claims?.metadata.name };
    const place = {
      namespace,
      name,
      cwd: process.cwd(),
      umask: process.umask(),
      priorityClassName,
      awaited: [...new Set(awaited.flat())],
      ...made,
    };
    const wanted = (array ?? [undefined]).map((index) => commandJob(argv, options, place, index));
    await Promise.all(wanted.slice(0, 1).map((job) => tryOutPod(session, job)));
    for (const result of await Promise.allSettled(
      wanted.map(async (job) => created.push(await cluster.create(jobs, job))),
    ))
      if (result.status === "rejected") throw result.reason;
  } catch (error) {
    await deleteJobs(session, created);
    await Promise.all(belongings.map(({ resource, object }) => cluster.delete(resource, object.metadata)));
    throw isAlreadyExists(error) ? nameTaken(array ? `${name}-N` : name) : error;
  }
  const ownerReferences = created.map(({ metadata }) => ({
    apiVersion: "batch/v1",
    kind: "Job",
    name: metadata.name,
    uid: metadata.uid,
  }));
  const adoption = { type: "merge", body: { metadata: { ownerReferences } } } as const;
  await Promise.all(belongings.map(({ resource, object }) => cluster.patch(resource, object.metadata, adoption)));
  return { name, jobs: created };
}
