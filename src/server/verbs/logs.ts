import { allContainers } from "../../api/containers.ts";
import { badRequest, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import type { Stored } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { LogOptions } from "../../client/cluster.ts";
import type { Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { get } from "./get.ts";

/** Gives nothing for a pod that is not on a node yet. */
export async function openLogs(
  backend: Backend,
  request: ApiRequest,
  options: LogOptions,
): Promise<AsyncIterable<Uint8Array> | undefined> {
  validateOptions(request.name, options);
  const pod = (await get(backend, request)).object as Stored<Pod>;
  const container = chooseContainer(pod, options.container);
  return pod.spec.nodeName ? backend.readLogs(pod, { ...options, container }) : undefined;
}

export function chooseContainer({ metadata, spec }: Pod, asked: string | undefined): string {
  const names = allContainers(spec).map(({ name }) => name);
  if (asked) {
    if (!names.includes(asked)) throw badRequest(`container ${asked} is not valid for pod ${metadata.name}`);
    return asked;
  }
  const [sole, second] = spec.containers;
  if (sole && !second) return sole.name;
  throw badRequest(`a container name must be specified for pod ${metadata.name}, choose one of: [${names.join(" ")}]`);
}

function validateOptions(
  name: string,
  { tailLines, limitBytes, sinceSeconds, sinceTime, offsetBytes }: LogOptions,
): void {
  const at = FieldPath.root();
  if (tailLines !== undefined && tailLines < 0)
    at.child("tailLines").invalid(tailLines, "must be greater than or equal to 0");
  if (limitBytes !== undefined && limitBytes < 1) at.child("limitBytes").invalid(limitBytes, "must be greater than 0");
  if (offsetBytes !== undefined && offsetBytes < 0)
    at.child("offsetBytes").invalid(offsetBytes, "must be greater than or equal to 0");
  if (sinceTime !== undefined && Number.isNaN(Date.parse(sinceTime)))
    at.child("sinceTime").invalid(sinceTime, "must be a time such as 2030-01-02T15:04:05Z");
  if (sinceSeconds !== undefined && sinceTime !== undefined)
    at.forbidden("at most one of `sinceTime` or `sinceSeconds` may be specified");
  else if (sinceSeconds !== undefined && sinceSeconds < 1)
    at.child("sinceSeconds").invalid(sinceSeconds, "must be greater than 0");
  refuseFaults({ group: "", kind: "PodLogOptions" }, name, at.faults);
}
