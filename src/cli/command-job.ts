import { basename } from "node:path";
import { ENVIRONMENT_SECRET_PREFIX, HOST_RUNTIME_CLASS, QUEUE_LABEL, SCHEDULER_NAME } from "../api/berth/names.ts";
import type { Job } from "../api/types/batch-v1.ts";
import type { Secret } from "../api/types/core-v1.ts";
import { configKey } from "../api/validation/names.ts";
import { GPU_RESOURCE, hostScheduling } from "../model/node-kinds.ts";

export interface JobOptions {
  readonly name?: string;
  readonly gpus: number;
  readonly pods: number;
  readonly queue: string;
  /** In seconds. */
  readonly time?: number;
}

/** They describe the caller's shell, not the job. */
const NOT_PASSED_ON = ["PWD", "OLDPWD", "SHLVL", "_"];

/** An environment often holds tokens, so it goes in a Secret and never in the pod. */
export function environmentSecret(namespace: string, env: NodeJS.ProcessEnv): Secret {
  const passed = Object.entries(env).filter(([name]) => configKey.test(name) && !NOT_PASSED_ON.includes(name));
  const data = Object.fromEntries(passed.map(([name, value = ""]) => [name, Buffer.from(value).toString("base64")]));
  return { metadata: { namespace, generateName: ENVIRONMENT_SECRET_PREFIX }, immutable: true, data };
}

/** Kubernetes would expand `$(NAME)` and shorten `$$`. */
const literal = (text: string): string => text.replaceAll("$", () => "$$");

function namePrefix(command: string): string {
  const words = basename(command)
    .toLowerCase()
    .slice(0, 40)
    .match(/[a-z0-9]+/g);
  return `${words?.join("-") ?? "job"}-`;
}

export function commandJob(
  argv: readonly string[],
  { name, gpus, pods, queue, time }: JobOptions,
  place: { readonly namespace: string; readonly cwd: string; readonly secretName: string },
): Job {
  const container = {
    name: "main",
    // Kubernetes requires one; a host process ignores it.
    image: HOST_RUNTIME_CLASS,
    command: argv.map(literal),
    workingDir: place.cwd,
    envFrom: [{ secretRef: { name: place.secretName } }],
    resources: gpus > 0 ? { limits: { [GPU_RESOURCE]: `${gpus}` } } : {},
  };
  const naming = name === undefined ? { generateName: namePrefix(argv[0] ?? "") } : { name };
  return {
    metadata: { namespace: place.namespace, ...naming, labels: { [QUEUE_LABEL]: queue } },
    spec: {
      suspend: true,
      parallelism: pods,
      completions: pods,
      completionMode: pods > 1 ? "Indexed" : "NonIndexed",
      backoffLimit: 0,
      template: {
        metadata: {},
        spec: {
          schedulerName: SCHEDULER_NAME,
          runtimeClassName: HOST_RUNTIME_CLASS,
          ...hostScheduling,
          restartPolicy: "Never",
          // On the pod, since a Job's own deadline deletes its pods, and their logs with them.
          activeDeadlineSeconds: time,
          automountServiceAccountToken: false,
          containers: [container],
        },
      },
    },
  };
}
