import net from "node:net";
import tls from "node:tls";
import { established } from "../../api/network/connect.ts";
import { type Context, pemOf } from "../kubeconfig.ts";
import { type Connection, http1Connection, http2Connection } from "./connection.ts";
import { hasSameCertificate, type Identity } from "./credentials.ts";
import { addressOf, proxyFor, tunnel } from "./proxy.ts";

const CONNECT_TIMEOUT_MS = 10_000;

/** Keeps a connection to one server: HTTP/2, renewed as needed, or HTTP/1.1 if that is all it speaks. */
export class Transport {
  private readonly url: URL;
  private readonly proxy: URL | undefined;
  private readonly cluster: Context["cluster"];
  /** Includes those that are finishing their last requests after a GOAWAY. */
  private readonly connections = new Set<Connection>();
  private current: { readonly connection: Connection; readonly identity: Identity } | undefined;
  private connecting: Promise<Connection> | undefined;
  private isClosed = false;

  constructor(cluster: Context["cluster"], env: NodeJS.ProcessEnv) {
    this.url = new URL(cluster.server);
    this.proxy = proxyFor(this.url, cluster["proxy-url"], env);
    this.cluster = cluster;
  }

  get hasConnected(): boolean {
    return this.current !== undefined;
  }

  /** A certificate is shown once for each connection, so a new one needs another. */
  usable(identity: Identity): Connection | undefined {
    const { current } = this;
    return current?.connection.isUsable && hasSameCertificate(current.identity, identity)
      ? current.connection
      : undefined;
  }

  open(identity: Identity): Promise<Connection> {
    return (this.connecting ??= this.connect(identity).finally(() => (this.connecting = undefined)));
  }

  close(): void {
    this.isClosed = true;
    this.disconnect();
  }

  disconnect(): void {
    for (const connection of this.connections) connection.close();
  }

  private async connect(identity: Identity): Promise<Connection> {
    const { url } = this;
    const socket =
      url.protocol === "https:" && !this.isClosed ? await this.dial(identity, ["h2", "http/1.1"]) : undefined;
    const speaksHttp2 = socket instanceof tls.TLSSocket && socket.alpnProtocol === "h2";
    if (!speaksHttp2) socket?.destroy();
    const connection: Connection = speaksHttp2
      ? http2Connection(url, socket, () => this.connections.delete(connection))
      : await http1Connection(url, () => this.dial(identity, ["http/1.1"]));
    if (this.isClosed) {
      connection.close();
      throw new Error("the client has been closed");
    }
    this.current?.connection.retire();
    this.current = { connection, identity };
    this.connections.add(connection);
    return connection;
  }

  async dial({ cert, key }: Identity, ALPNProtocols: string[]): Promise<net.Socket> {
    const { url, proxy, cluster } = this;
    const address = addressOf(url);
    const ca = pemOf(cluster["certificate-authority-data"], cluster["certificate-authority"]);
    const tunnelled = proxy && (await tunnel(proxy, address, CONNECT_TIMEOUT_MS));
    if (url.protocol !== "https:") return tunnelled ?? established(net.connect(address), CONNECT_TIMEOUT_MS);
    const name = cluster["tls-server-name"] || address.host;
    const socket = tls.connect({
      ...address,
      socket: tunnelled,
      ALPNProtocols,
      servername: net.isIP(name) ? undefined : name,
      checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
      ca,
      cert,
      key,
      rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
    });
    return established(socket, CONNECT_TIMEOUT_MS);
  }
}
