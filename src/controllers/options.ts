import type { KubeVersion } from "../api/kube-version.ts";
import type { Stored } from "../api/object.ts";
import type { Secret, ServiceAccount } from "../api/types/core-v1.ts";
import type { Device } from "../api/types/resource-v1.ts";

/** Whether a CEL selector is true of a device. One that fails is not. */
export type DeviceTest = (expression: string, driver: string, device: Device) => boolean;

/** What controllers need from the server. One whose option is absent has nothing to do. */
export interface ControllerOptions {
  /** Decides the generation of claims. The default is 1.34. */
  readonly kubeVersion?: KubeVersion;
  /** How long a node may be silent before it counts as lost. The default is 50 s. */
  readonly nodeGraceMs?: number;
  /** How many finished Jobs are kept. */
  readonly keptJobs?: number;
  /** How many of the server's commits have failed. */
  readonly lostCommits?: () => number;
  readonly loadDeviceTest?: () => Promise<DeviceTest>;
  /** The PEM certificate that clients verify the server with. */
  readonly rootCa?: string;
  /** Signs a token for the account that is valid for as long as the Secret exists. */
  readonly signSecretToken?: (account: Stored<ServiceAccount>, secret: Stored<Secret>) => Promise<string>;
}
