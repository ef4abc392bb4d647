import type { FieldPath } from "../../../field-path.ts";
import type * as v1 from "../../../types/core-v1.ts";
import { httpHeaderName } from "../../../validation/names.ts";
import {
  absentAs,
  all,
  atLeast,
  eachInPlace,
  fields,
  must,
  nonNegative,
  oneOf,
  portNumber,
  required,
} from "../../../validation/rules.ts";
import { anything, portNumberOrName, union } from "../shared-rules.ts";

const port = absentAs(0, portNumberOrName);
const actions = {
  exec: fields<v1.ExecAction>({ command: required() }),
  httpGet: fields<v1.HTTPGetAction>({
    port,
    scheme: oneOf("HTTP", "HTTPS"),
    httpHeaders: eachInPlace(({ name }, at) => httpHeaderName(name, at)),
  }),
  tcpSocket: fields<v1.TCPSocketAction>({ port }),
};

const probe = fields<v1.Probe>(
  {
    initialDelaySeconds: nonNegative,
    timeoutSeconds: nonNegative,
    periodSeconds: nonNegative,
    successThreshold: nonNegative,
    failureThreshold: nonNegative,
    terminationGracePeriodSeconds: atLeast(1, "must be greater than 0"),
  },
  union("handler type", { ...actions, grpc: fields({ port: absentAs(0, portNumber) }) }),
);

/** Liveness and startup probes. */
export const restartingProbe = all(probe, fields({ successThreshold: must((count) => count === 1, "must be 1") }));

export const readinessProbe = all(
  probe,
  fields({ terminationGracePeriodSeconds: must(() => false, "must not be set for readinessProbes") }),
);

const handler = union<v1.LifecycleHandler>("handler type", { ...actions, sleep: anything });

export function validateLifecycle(lifecycle: v1.Lifecycle, gracePeriodSeconds: number, at: FieldPath): void {
  for (const moment of ["postStart", "preStop"] as const) {
    const hook = lifecycle[moment];
    if (!hook) continue;
    handler(hook, at.child(moment));
    if (!hook.sleep || hook.exec || hook.httpGet || hook.tcpSocket) continue;
    const { seconds } = hook.sleep;
    if (seconds < 0 || seconds > gracePeriodSeconds)
      at.child(moment)
        .child("sleep")
        .invalid(seconds, `must be non-negative and less than terminationGracePeriodSeconds (${gracePeriodSeconds})`);
  }
}
