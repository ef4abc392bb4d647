import { podSchedulingContexts } from "../../api/resources.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { ClaimsReading } from "../../model/devices/reading.ts";
import { loadSelectors, type Selectors } from "../../model/devices/selectors.ts";
import type { Dialect } from "./dialect.ts";
import { discoverDialect } from "./dialects.ts";

/** What the cluster offers of Dynamic Resource Allocation. */
export interface DeviceApi {
  readonly dialect: Dialect | undefined;
  readonly selectors: Selectors | undefined;
}

export const NO_DEVICE_API: ClaimsReading = {
  uses: [],
  rules: [],
  obstacle: "uses resource claims, but the cluster serves neither resource.k8s.io/v1 nor v1alpha2",
};

/** Resolves once every device and allocation that exists can be counted. */
export async function syncDeviceApi(runtime: Runtime): Promise<DeviceApi> {
  const dialect = await discoverDialect(runtime);
  if (dialect === undefined) return { dialect, selectors: undefined };
  const { informers } = runtime;
  const { claims, templates, slices, definitions, negotiates } = dialect;
  const contexts = negotiates ? [informers.of(podSchedulingContexts)] : [];
  await Promise.all([informers.of(claims), templates, slices, ...definitions, ...contexts].map(({ synced }) => synced));
  return { dialect, selectors: slices.size > 0 ? await loadSelectors() : undefined };
}
