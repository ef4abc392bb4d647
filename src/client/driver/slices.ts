import { createHash } from "node:crypto";
import { ignoreNotFound } from "../../api/errors.ts";
import { type Input, plainCopy } from "../../api/input.ts";
import { V1_LIMITS } from "../../api/kinds/resource/limits.ts";
import { canonicalJson } from "../../api/managed-fields/steps.ts";
import type { Stored } from "../../api/object.ts";
import { controllerReference } from "../../api/owner-reference.ts";
import { nodes, resourceSlices, resourceSlicesV1alpha2 } from "../../api/resources.ts";
import type { NodeSelector } from "../../api/types/core-v1.ts";
import type { ObjectMeta } from "../../api/types/meta-v1.ts";
import type { CounterSet, Device, ResourceSlice } from "../../api/types/resource-v1.ts";
import type * as old from "../../api/types/resource-v1alpha2.ts";
import type { Client } from "../typed/client.ts";

/** Devices that must share a slice, as those that draw on one counter set do. */
export interface DeviceGroup {
  readonly devices: readonly Input<Device>[];
  readonly sharedCounters?: readonly Input<CounterSet>[];
}

export interface Pool {
  readonly driver: string;
  /** The default is the node's. */
  readonly name?: string;
  /** One of these four says where the devices can be reached. */
  readonly nodeName?: string;
  readonly nodeSelector?: Input<NodeSelector>;
  readonly allNodes?: boolean;
  readonly perDeviceNodeSelection?: boolean;
  /** Any number: they are cut into slices. */
  readonly devices?: readonly Input<Device>[];
  /** One slice each. */
  readonly groups?: readonly DeviceGroup[];
}

export interface NamedResources {
  readonly driver: string;
  readonly nodeName: string;
  readonly instances: readonly Input<old.NamedResourcesInstance>[];
}

/** The server adds defaults and times, so a digest says whether a pool is as it was asked for. */
const DIGEST_ANNOTATION = "berth.dev/pool-digest";

const digestOf = (value: unknown): string =>
  createHash("sha256")
    .update(canonicalJson(plainCopy(value)))
    .digest("hex")
    .slice(0, 16);

/** A node's slices go when it does. */
async function metadataFor(client: Client, nodeName: string | undefined): Promise<ObjectMeta> {
  return nodeName
    ? {
        ownerReferences: [{ ...controllerReference(await client.get(nodes, nodeName)), blockOwnerDeletion: undefined }],
      }
    : {};
}

function groupsOf({ devices = [], groups = [] }: Pool): DeviceGroup[] {
  const size = V1_LIMITS.resourceSliceMaxDevices;
  const cut = Array.from({ length: Math.ceil(devices.length / size) }, (_, at) => ({
    devices: devices.slice(at * size, (at + 1) * size),
  }));
  return [...cut, ...groups];
}

/**
 * Makes the pool's ResourceSlices say this, under a new generation, and removes its others; with no devices, it removes
 * them all. It writes nothing if they say so already, or if the server would refuse any of them.
 */
export async function publishSlices(client: Client, pool: Pool): Promise<Stored<ResourceSlice>[]> {
  const { driver, nodeName, nodeSelector, allNodes, perDeviceNodeSelection, name = nodeName } = pool;
  if (!name) throw new TypeError("a pool needs a name, or a nodeName");
  const groups = groupsOf(pool);
  const shared = groups.length > 0 ? await metadataFor(client, nodeName) : {};
  const { items } = await client.list(resourceSlices, { fieldSelector: `spec.driver=${driver}` });
  const existing = items.filter(({ spec }) => spec.pool.name === name);
  const place = { nodeName, nodeSelector, allNodes, perDeviceNodeSelection };
  const digest = digestOf([shared, place, groups]);
  if (
    existing.length === groups.length &&
    existing.every(({ metadata }) => metadata.annotations?.[DIGEST_ANNOTATION] === digest)
  )
    return existing;

  const generation = Math.max(0, ...existing.map(({ spec }) => Number(spec.pool.generation))) + 1;
  const wanted = groups.map((group, index) => ({
    // A slice cannot move to another node, so that takes another name.
    metadata: {
      ...shared,
      name: `${driver.toLowerCase()}-${digestOf([name, nodeName ?? ""])}-${index}`,
      annotations: { [DIGEST_ANNOTATION]: digest },
    },
    spec: { driver, pool: { name, generation, resourceSliceCount: groups.length }, ...place, ...group },
  }));
  const applyAll = (dryRun: boolean): Promise<Stored<ResourceSlice>[]> =>
    Promise.all(
      wanted.map((slice) => client.apply(resourceSlices, slice, { force: true, dryRun, fieldValidation: "Strict" })),
    );
  // Half a generation would hide the whole pool from the scheduler.
  if (wanted.length > 1) await applyAll(true);
  const written = await applyAll(false);
  const names = new Set(written.map(({ metadata }) => metadata.name));
  const stale = existing.filter(({ metadata }) => !names.has(metadata.name));
  await Promise.all(stale.map(({ metadata }) => client.delete(resourceSlices, metadata).catch(ignoreNotFound)));
  return written;
}

/** The same for `resource.k8s.io/v1alpha2`, where a driver has one slice on each node. */
export async function publishNamedResources(
  client: Client,
  { driver, nodeName, instances }: NamedResources,
): Promise<Stored<old.ResourceSlice> | undefined> {
  const name = `${driver.toLowerCase()}-${digestOf(nodeName)}`;
  if (instances.length === 0) return client.delete(resourceSlicesV1alpha2, name).then(() => undefined, ignoreNotFound);
  const metadata = { ...(await metadataFor(client, nodeName)), name };
  const slice = { metadata, nodeName, driverName: driver, namedResources: { instances } };
  return client.apply(resourceSlicesV1alpha2, slice, { force: true, fieldValidation: "Strict" });
}
