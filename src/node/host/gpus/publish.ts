import { nodes, resourceSlices, resourceSlicesV1alpha2 } from "../../../api/resources.ts";
import type { Cluster } from "../../../client/cluster.ts";
import { type MachineGpu, machineSlicesOf, oldMachineSlicesOf } from "../../../model/devices/nvidia.ts";
import { hasDeviceClasses } from "../../gpu-classes.ts";
import { type Publisher, publishSlices } from "../../slices.ts";

/** Tells the agent's slices from those of any other driver on the node. */
const OWN_ANNOTATION = "berth.dev/from-nvidia-smi";

/** In the generation that the server has. The slices go when the Node does. */
export async function publishGpus(cluster: Cluster, name: string, gpus: readonly MachineGpu[]): Promise<void> {
  const [node, isCurrent] = await Promise.all([cluster.get(nodes, { name }), hasDeviceClasses(cluster)]);
  const ownerReferences = [{ apiVersion: "v1", kind: "Node", name, uid: node.metadata.uid, controller: true }];
  const own = (field: string): Publisher => ({
    annotation: OWN_ANNOTATION,
    fieldSelector: `${field}=${name}`,
    ownerReferences,
  });
  if (isCurrent) await publishSlices(cluster, resourceSlices, machineSlicesOf(name, gpus), own("spec.nodeName"));
  else await publishSlices(cluster, resourceSlicesV1alpha2, oldMachineSlicesOf(name, gpus), own("nodeName"));
}
