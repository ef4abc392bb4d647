/** Why a pod or a container cannot start yet. It waits with this reason, and is tried again. */
export class Obstacle extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Why a pod will never run on this node. */
export class Refusal extends Obstacle {}
