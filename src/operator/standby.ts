import { appWrappers } from "../api/berth/app-wrapper.ts";
import type { Resource } from "../api/resource.ts";
import { jobs, nodes, pods } from "../api/resources.ts";
import type { Runtime } from "../client/runtime.ts";
import { syncDeviceApi } from "../dispatch/devices/index.ts";

export async function mirrored({ informers }: Runtime): Promise<void> {
  const resources: Resource[] = [nodes, pods, jobs, appWrappers];
  await Promise.all(resources.map((resource) => informers.of(resource).synced));
}

/** Mirrors what is large, while another operator leads. */
export async function warmUp(runtime: Runtime): Promise<void> {
  await Promise.all([
    mirrored(runtime),
    // The dispatcher asks again when it starts.
    syncDeviceApi(runtime).catch((error: unknown) => runtime.reportError("looking for devices", error)),
  ]);
}

/**
 * A watch cannot tell how far behind it is, and the last leader's writes must all be known before anything is decided.
 * Those are to namespaced objects; nodes and device slices stay as mirrored.
 */
export function catchUp({ informers }: Runtime): Promise<void> {
  return informers.refresh(({ namespaced }) => namespaced);
}
