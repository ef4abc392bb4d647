import { HOST_KEY } from "../../api/berth/names.ts";
import { ignoreForbidden, ignoreNotFound, isAlreadyExists, messageOf } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import { jobs, nodes, pods, secrets } from "../../api/resources.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import { isSimulated } from "../../model/node-kinds.ts";
import { isReady } from "../../node/node-object.ts";
import { commandJob, environmentSecret, type JobOptions } from "../command-job.ts";
import { followJob } from "../follow-job.ts";
import { type ClientOptions, type Session, withSession } from "../session.ts";
import { exitCodeOf, interruption } from "../signals.ts";
import { say } from "../terminal.ts";

interface SubmitOptions extends ClientOptions, JobOptions {
  readonly wait?: boolean;
}

async function requireHostNode({ cluster }: Session): Promise<void> {
  const hosts = await cluster.list(nodes, { labelSelector: HOST_KEY }).catch(ignoreForbidden);
  if (hosts === undefined || hosts.items.some((node) => isReady(node) && !isSimulated(node))) return;
  throw new Error(
    "nothing here can run a command: the cluster has no host node that is ready, and simulated nodes run nothing. " +
      "Start `berth up` without --no-host-node, or apply a Job with kubectl to try simulated nodes",
  );
}

/** A Job whose pods are refused is stored all the same, and would wait without a word. */
async function tryOutPod({ cluster, namespace }: Session, { spec }: Job): Promise<void> {
  if (!spec) return;
  const pod = { ...spec.template, metadata: { ...spec.template.metadata, namespace, generateName: "trial-" } };
  await cluster.create(pods, pod, { dryRun: true }).catch((error: unknown) => {
    const [, cause = ""] = /is forbidden: (.*)/s.exec(messageOf(error)) ?? [];
    if (cause.startsWith("exceeded quota")) say(`the job will wait for room: ${cause}`);
    // One who may create Jobs need not have the right to create pods.
    else if (cause && !cause.includes('cannot create resource "pods"'))
      throw new Error(`the job's pods would be refused: ${cause}`);
  });
}

async function createJob(session: Session, argv: readonly string[], options: JobOptions): Promise<Stored<Job>> {
  const { cluster, namespace } = session;
  const { metadata: secret } = await cluster.create(secrets, environmentSecret(namespace, process.env));
  const wanted = commandJob(argv, options, { namespace, cwd: process.cwd(), secretName: secret.name });
  const job = await tryOutPod(session, wanted)
    .then(() => cluster.create(jobs, wanted))
    .catch(async (error: unknown) => {
      await cluster.delete(secrets, secret);
      if (!isAlreadyExists(error)) throw error;
      throw new Error(`a job named ${options.name} exists; choose another --name, or \`berth cancel ${options.name}\``);
    });
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: job.metadata.name, uid: job.metadata.uid }];
  await cluster.patch(secrets, secret, { type: "merge", body: { metadata: { ownerReferences } } });
  return job;
}

export function submit(argv: readonly string[], options: SubmitOptions): Promise<void> {
  return withSession(options, async (session) => {
    await requireHostNode(session);
    // From here on, Ctrl-C must not leave a job or a Secret that nobody knows of.
    const interrupted = interruption();
    const job = await createJob(session, argv, options);
    const { name, uid } = job.metadata;
    if (!options.wait) return console.log(name);

    let signal: NodeJS.Signals | undefined;
    const cancelled = interrupted.then(async (received) => {
      signal = received;
      say(`cancelling ${name}; Ctrl-C again leaves without waiting for it to stop`);
      const deletion = { propagationPolicy: "Background", preconditions: { uid } };
      await session.cluster.delete(jobs, job.metadata, deletion).catch(ignoreNotFound);
    });
    const following = followJob(session.runtime, job);
    const { exitCode, remark } = await Promise.race([following, cancelled.then(() => following)]);
    if (remark && !signal) say(remark);
    process.exitCode = signal ? exitCodeOf(signal) : exitCode;
  });
}
