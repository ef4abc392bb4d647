import type { KubeObject } from "../../api/object.ts";
import type { Backend } from "../backend.ts";
import type { Action, Attempt } from "../extension.ts";
import type { ApiRequest } from "../request.ts";
import { intake } from "./intake.ts";

export async function runAction(
  { admission }: Backend,
  request: ApiRequest,
  action: Action,
  input: unknown,
): Promise<object> {
  const attempt: Attempt = {
    request,
    operation: "CREATE",
    object: intake(request, action.body, input),
    old: undefined,
    bodyType: action.body,
  };
  const mutating = admission.mutate(attempt);
  if (mutating) await mutating;
  const validating = admission.validate(attempt);
  if (validating) await validating;
  return action.run(request, attempt.object as KubeObject);
}
