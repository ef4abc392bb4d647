import { badRequest } from "../../api/errors.ts";
import type { Stored } from "../../api/object.ts";
import type { Frames, StreamOptions } from "../../api/pod-streams.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { accessOf, authorize } from "../access/authorize.ts";
import { requireRightToEnter } from "../access/host-rights.ts";
import type { Backend } from "../backend.ts";
import type { ApiRequest } from "../request.ts";
import { get } from "./get.ts";
import { chooseContainer } from "./logs.ts";

export type StreamSession = (input: Frames, signal: AbortSignal) => Frames;

/** Checks an `exec` or `attach`. Nothing runs until the result is called. */
export async function prepareStream(
  backend: Backend,
  request: ApiRequest,
  options: Omit<StreamOptions, "signal">,
): Promise<StreamSession> {
  // A WebSocket opens with GET, which must not make a reader's right enough.
  authorize(backend.authorizer, request.user, accessOf(request, "create"));
  const pod = (await get(backend, request)).object as Stored<Pod>;
  const container = chooseContainer(pod, options.container);
  if (!pod.spec.nodeName) throw badRequest(`pod ${request.name} does not have a host assigned`);
  if (options.command?.length === 0) throw badRequest("you must specify at least 1 command");
  if (!options.stdin && !options.stdout && !options.stderr)
    throw badRequest("you must specify at least 1 of stdin, stdout, stderr");
  requireRightToEnter(backend.authorizer, request, pod);
  return (input, signal) => backend.openStream(pod, { ...options, container, signal }, input);
}
