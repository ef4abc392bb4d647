import { randomInt } from "node:crypto";
import { basename } from "node:path";
import * as names from "../../api/berth/names.ts";
import { formatQuantity, quantityOf } from "../../api/quantity.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import type { Container, EnvVar, PodSpec, ResourceRequirements, Secret } from "../../api/types/core-v1.ts";
import { configKey } from "../../api/validation/names.ts";
import { NAME_ALPHABET } from "../../api/object.ts";
import { COMPLETION_INDEX } from "../../api/well-known.ts";
import { GPU_RESOURCE, hostScheduling } from "../../model/node-kinds.ts";
import type { JobOptions } from "./options.ts";

/** What has been looked up or made for a submission. */
export interface Place {
  readonly namespace: string;
  readonly name: string;
  readonly cwd: string;
  readonly umask: number;
  readonly secretName: string;
  readonly claimTemplateName?: string | undefined;
  readonly priorityClassName?: string | undefined;
  readonly awaited?: readonly string[];
}

/** They describe the caller's shell, or the job that the caller is in. */
const NOT_PASSED_ON = /^(PWD|OLDPWD|SHLVL|_|BERTH_ARRAY_INDEX|JOB_COMPLETION_INDEX)$/;
/** They describe this machine's files, where an image has its own. */
const NOT_FOR_IMAGES =
  /^(.*PATH|.*_HOME|HOME|HOSTNAME|SHELL|USER|LOGNAME|LANG|LC_.*|TMPDIR|LD_.*|XDG_.*|PYTHONHOME|VIRTUAL_ENV|CONDA_.*|SSL_CERT_.*|.*_CA_BUNDLE|NODE_EXTRA_CA_CERTS|NVIDIA_.*)$/;
/** A shell takes no notice of SIGTERM. */
const SHELL_GRACE_SECONDS = 2;
const CLAIM = "gpu";

/** An environment often holds tokens, so it goes in a Secret and never in the pod. */
export function environmentSecret(namespace: string, env: NodeJS.ProcessEnv, isForImage: boolean): Secret {
  const isPassed = (name: string): boolean =>
    configKey.test(name) && !NOT_PASSED_ON.test(name) && !(isForImage && NOT_FOR_IMAGES.test(name));
  const passed = Object.entries(env).filter(([name]) => isPassed(name));
  const data = Object.fromEntries(passed.map(([name, value = ""]) => [name, Buffer.from(value).toString("base64")]));
  return { metadata: { namespace, generateName: names.ENVIRONMENT_SECRET_PREFIX }, immutable: true, data };
}

/** Kubernetes would expand `$(NAME)` and shorten `$$`. */
const literal = (text: string): string => text.replaceAll("$", () => "$$");

export function randomNameFor(command: string): string {
  const words = basename(command)
    .toLowerCase()
    .slice(0, 40)
    .match(/[a-z0-9]+/g) ?? ["job"];
  return [...words, Array.from({ length: 5 }, () => NAME_ALPHABET[randomInt(NAME_ALPHABET.length)]).join("")].join("-");
}

/** What `init_process_group` reads, and the same for torchrun, which then needs no flags for it. */
function gangVariables(size: number): EnvVar[] {
  const quoting = (name: string, key: string): EnvVar => ({
    name,
    valueFrom: { fieldRef: { fieldPath: `metadata.annotations['${key}']` } },
  });
  const same = {
    PET_NNODES: "WORLD_SIZE",
    PET_NODE_RANK: "RANK",
    PET_MASTER_ADDR: "MASTER_ADDR",
    PET_MASTER_PORT: "MASTER_PORT",
  };
  return [
    quoting("RANK", COMPLETION_INDEX),
    { name: "WORLD_SIZE", value: `${size}` },
    { name: "LOCAL_RANK", value: "0" },
    quoting("MASTER_ADDR", names.MASTER_ADDRESS_ANNOTATION),
    quoting("MASTER_PORT", names.MASTER_PORT_ANNOTATION),
    ...Object.entries(same).map(([name, source]) => ({ name, value: `$(${source})` })),
  ];
}

function resourcesOf({ gpus = 0, cpus, memory }: JobOptions, hasClaim: boolean): ResourceRequirements {
  return {
    requests: cpus === undefined ? undefined : { cpu: `${Math.round(cpus * 1000)}m` },
    limits: {
      ...(gpus > 0 && !hasClaim && { [GPU_RESOURCE]: `${gpus}` }),
      ...(memory !== undefined && { memory: formatQuantity(quantityOf(memory, "BinarySI")) }),
    },
    claims: hasClaim ? [{ name: CLAIM }] : undefined,
  };
}

/** An image's entrypoint is kept, as `docker run` keeps it. */
function inImage(main: Container, image: string, cwd: string, isGang: boolean): PodSpec {
  const mounts = [
    ...(cwd === "/"
      ? []
      : [{ mountPath: cwd, volume: { name: "folder", hostPath: { path: cwd, type: "Directory" } } }]),
    // Data loaders pass batches through it, and an engine's own is 64 MiB.
    { mountPath: "/dev/shm", volume: { name: "shared-memory", emptyDir: { medium: "Memory" } } },
  ];
  const volumeMounts = mounts.map(({ mountPath, volume }) => ({ name: volume.name, mountPath }));
  return {
    // Members meet at a machine's address.
    hostNetwork: isGang || undefined,
    volumes: mounts.map(({ volume }) => volume),
    containers: [
      { ...main, image, imagePullPolicy: "IfNotPresent", command: undefined, args: main.command, volumeMounts },
    ],
  };
}

/** `index` is the task's, in an array. */
export function commandJob(argv: readonly string[], options: JobOptions, place: Place, index?: number): Job {
  const { pods, queue, time, retries = 0, image, interactive, tty } = options;
  const { namespace, name, cwd, umask, secretName, claimTemplateName, priorityClassName, awaited = [] } = place;
  const isGang = pods > 1;
  const isAttended = interactive === true || tty === true;
  const main: Container = {
    name: "main",
    // Kubernetes requires one; a host process ignores it.
    image: names.HOST_RUNTIME_CLASS,
    command: argv.map(literal),
    workingDir: cwd,
    envFrom: [{ secretRef: { name: secretName } }],
    env: [
      ...(image === undefined ? [{ name: names.UMASK_VARIABLE, value: umask.toString(8).padStart(3, "0") }] : []),
      ...(isGang ? gangVariables(pods) : []),
      ...(index === undefined ? [] : [{ name: "BERTH_ARRAY_INDEX", value: `${index}` }]),
    ],
    resources: resourcesOf(options, claimTemplateName !== undefined),
    ...(isAttended && { stdin: true, stdinOnce: true, tty }),
  };
  const ofArray = index !== undefined && { [names.ARRAY_LABEL]: name };
  return {
    metadata: {
      namespace,
      name: index === undefined ? name : `${name}-${index}`,
      labels: { [names.QUEUE_LABEL]: queue, ...ofArray },
      annotations: awaited.length > 0 ? { [names.AFTER_ANNOTATION]: awaited.join() } : undefined,
    },
    spec: {
      suspend: true,
      parallelism: pods,
      completions: pods,
      completionMode: isGang ? "Indexed" : "NonIndexed",
      // When one member dies the others often do too, which must not use up the retries.
      ...(isGang && retries > 0 ? { backoffLimitPerIndex: retries, maxFailedIndexes: 0 } : { backoffLimit: retries }),
      template: {
        metadata: { labels: { ...ofArray, ...(isGang && { [names.RENDEZVOUS_LABEL]: "true" }) } },
        spec: {
          schedulerName: names.SCHEDULER_NAME,
          ...(image === undefined
            ? { runtimeClassName: names.HOST_RUNTIME_CLASS, containers: [main] }
            : inImage(main, image, cwd, isGang)),
          ...hostScheduling,
          priorityClassName,
          resourceClaims:
            claimTemplateName === undefined
              ? undefined
              : [{ name: CLAIM, resourceClaimTemplateName: claimTemplateName }],
          restartPolicy: "Never",
          terminationGracePeriodSeconds: tty ? SHELL_GRACE_SECONDS : undefined,
          // On the pod, since a Job's own deadline deletes its pods, and their logs with them.
          activeDeadlineSeconds: time,
          automountServiceAccountToken: false,
        },
      },
    },
  };
}
