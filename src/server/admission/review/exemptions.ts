import type { Attempt } from "../../extension.ts";
import { SERVER_USER } from "../../access/users.ts";

export interface ReviewOptions {
  /** While it says so, the server's own writes are not reviewed: a broken webhook must not keep it from starting. */
  readonly isStarting?: () => boolean;
}

export function isStartUpWrite({ request }: Attempt, { isStarting }: ReviewOptions): boolean {
  return request.user === SERVER_USER && isStarting?.() === true;
}
