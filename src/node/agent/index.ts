import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { LINK_PROTOCOL } from "../../api/berth/joining.ts";
import { type Clock, sleep } from "../../api/clock.ts";
import { ApiError, isForbidden, messageOf } from "../../api/errors.ts";
import { nodes } from "../../api/resources.ts";
import { backoffMs } from "../../client/backoff.ts";
import { createRuntime } from "../../client/create-runtime.ts";
import type { ReportError } from "../../client/runtime.ts";
import { type HostNode, type HostNodeOptions, startHostNode } from "../host/index.ts";
import { stateDirIn } from "../host/machine.ts";
import { serveLink } from "../link/serve.ts";
import { dial, type Membership } from "./membership.ts";
import { OwnView } from "./own-view.ts";

export interface AgentOptions {
  readonly membership: Membership;
  readonly host: HostNodeOptions & { readonly dataDir: string };
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly reportError: ReportError;
  /** Told of each change: nothing when the server can call this machine, or else why it cannot. */
  readonly onLink: (fault: string | undefined) => void;
}

const FIRST_PAUSE_MS = 40;
const LONGEST_PAUSE_MS = 2000;
const ENDING_POLL_MS = 100;

/**
 * Runs this machine's pods for a server elsewhere, through any outage, until the signal aborts or the Node is deleted.
 * A deleted node's pods have gone with it, so their processes are ended.
 */
export async function runAgent({
  membership,
  host: options,
  clock,
  signal,
  reportError,
  onLink,
}: AgentOptions): Promise<"stopped" | "removed"> {
  const { name, server, ca, cert, key } = membership;
  const cluster = new OwnView(membership, clock);
  let link: TLSSocket | undefined;
  let host: HostNode | undefined;
  let lifetime = new AbortController();
  let lastFault: string | undefined;
  const disconnect = (): void => {
    link?.destroy();
    cluster.close();
    lifetime.abort();
  };
  signal.addEventListener("abort", disconnect);

  /** Other machines can reach this one at the address from which it reaches the server. */
  async function start(role: HostNodeOptions["role"], localAddress?: string): Promise<HostNode> {
    // Whatever an earlier start left running ends here.
    lifetime.abort();
    lifetime = new AbortController();
    const runtime = createRuntime({
      cluster,
      clock,
      signal: lifetime.signal,
      // However long the server was away, the lease must be renewed before it takes this node for lost.
      longestRetryMs: LONGEST_PAUSE_MS,
      // An outage is told once, not by everything that it holds up.
      reportError(doing, error) {
        if (link?.destroyed === false) reportError(doing, error);
      },
    });
    const settings = { ...options.settings, name, address: options.settings?.address ?? localAddress };
    return startHostNode(runtime, { ...options, settings, role });
  }

  async function serveUntilLost(): Promise<never> {
    await cluster.get(nodes, { name });
    const socket = (link = await dial(server, { ca, cert, key, ALPNProtocols: [LINK_PROTOCOL] }));
    socket.on("error", () => {});
    try {
      signal.throwIfAborted();
      host ??= await start("joined", socket.localAddress);
      if (!socket.destroyed) {
        const session = serveLink(socket, host);
        onLink((lastFault = undefined));
        await new Promise((resolve) => session.once("close", resolve));
      }
    } finally {
      socket.destroy();
    }
    throw new Error("the connection was lost");
  }

  const isRemoved = (): Promise<boolean> => cluster.get(nodes, { name }).then(() => false, isForbidden);
  try {
    for (let failures = 1; ; failures++) {
      const error: unknown = await serveUntilLost().catch((cause: unknown) => cause);
      if (signal.aborted) return "stopped";
      if (isForbidden(error) && (await isRemoved())) break;
      if (lastFault === undefined) failures = 1;
      if (messageOf(error) !== lastFault) onLink((lastFault = messageOf(error)));
      // The requests' connection went the same way, and would take much longer to notice.
      if (!(error instanceof ApiError)) cluster.disconnect();
      await sleep(clock, backoffMs(failures, LONGEST_PAUSE_MS, FIRST_PAUSE_MS), signal);
    }
    cluster.isEmpty = true;
    await start("removed");
    const podsDir = join(stateDirIn(options.dataDir), "pods");
    const hasPods = (): boolean => readdirSync(podsDir, { withFileTypes: true }).some((entry) => entry.isDirectory());
    while (hasPods() && !signal.aborted) await sleep(clock, ENDING_POLL_MS, signal);
    return signal.aborted ? "stopped" : "removed";
  } finally {
    disconnect();
  }
}
