import type { Stored } from "../api/object.ts";
import type { Secret, ServiceAccount } from "../api/types/core-v1.ts";

/** What controllers need from the server. One whose option is absent has nothing to do. */
export interface ControllerOptions {
  /** The PEM certificate that clients verify the server with. */
  readonly rootCa?: string;
  /** Signs a token for the account that is valid for as long as the Secret exists. */
  readonly signSecretToken?: (account: Stored<ServiceAccount>, secret: Stored<Secret>) => Promise<string>;
}
