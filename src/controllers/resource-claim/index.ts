import { DEFAULT_KUBE_VERSION } from "../../api/kube-version.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { ControllerOptions } from "../options.ts";
import { startClaimCreation } from "./creation.ts";
import { GENERATIONS } from "./generation.ts";
import { startClaimRelease } from "./release.ts";
import { startReservation } from "./reservation.ts";

/** All of a claim's life but its allocation. */
export function startResourceClaimController(
  runtime: Runtime,
  { kubeVersion = DEFAULT_KUBE_VERSION }: ControllerOptions = {},
): void {
  for (const start of [startClaimCreation, startReservation, startClaimRelease])
    start(runtime, GENERATIONS[kubeVersion]);
}
