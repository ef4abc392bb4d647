import type { TLSSocket } from "node:tls";
import { LINK_PROTOCOL } from "../api/berth/joining.ts";
import { nodes } from "../api/resources.ts";
import type { NodeAccess } from "../node/access.ts";
import type { HostNode } from "../node/host/index.ts";
import { RemoteNode } from "../node/link/remote-node.ts";
import { isRemovedNode, nodeNameOf } from "../server/access/nodes/identity.ts";
import type { LatestState } from "../server/extension.ts";
import type { OnConnection } from "../server/http/listen.ts";

/** The real machines that can be called now: the server's own, and those whose agents are connected. */
export class Machines {
  own: HostNode | undefined;
  private readonly links = new Map<string, { readonly socket: TLSSocket; readonly node: NodeAccess }>();

  find(name: string | undefined = ""): NodeAccess | undefined {
    return name === this.own?.name ? this.own : this.links.get(name)?.node;
  }

  /** Takes agents' links, and ends every connection of a node that is deleted, watches included. */
  receive(state: LatestState): OnConnection {
    const connections = new Map<TLSSocket, string>();
    state.observe(nodes, (node, old) => {
      if (node) return;
      for (const [socket, name] of connections) if (name === old?.metadata.name) socket.destroy();
    });
    return (socket, user) => {
      const name = user && !isRemovedNode(state, user) ? nodeNameOf(user) : undefined;
      if (name) connections.set(socket, name);
      if (name) socket.once("close", () => connections.delete(socket));
      if (socket.alpnProtocol !== LINK_PROTOCOL) return;
      if (name) this.link(name, socket);
      else socket.destroy();
    };
  }

  /** An agent may notice a lost connection before the server does, so the newer link stands. */
  private link(name: string, socket: TLSSocket): void {
    this.links.get(name)?.socket.destroy();
    this.links.set(name, { socket, node: new RemoteNode(name, socket) });
    socket.once("close", () => this.links.get(name)?.socket === socket && this.links.delete(name));
  }
}
