import { BlockList, isIP, type Socket } from "node:net";
import { messageOf } from "../../api/errors.ts";
import { hostAndPort } from "../../api/network/address.ts";
import { timeoutError } from "../../api/network/connect.ts";

export interface Address {
  readonly host: string;
  readonly port: number;
}

const USUAL_PORTS = new Map([
  ["http:", 80],
  ["https:", 443],
  ["socks5:", 1080],
]);

export function addressOf({ hostname, port, protocol }: URL): Address {
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || USUAL_PORTS.get(protocol)) };
}

function isInSubnet(host: string, network: string, prefix: string | undefined): boolean {
  const [family, bits] = isIP(network) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  if (isIP(host) !== isIP(network) || Number(prefix) > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(prefix ?? bits), family);
  return subnet.check(host, family);
}

/** An entry of NO_PROXY: `*`, a subnet, or an address or domain with an optional port. */
function isExemptedBy(entry: string, { host, port }: Address): boolean {
  const [, bracketed, plain, entryPort] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  if (entryPort !== undefined && Number(entryPort) !== port) return false;
  const name = bracketed ?? plain ?? entry;
  const [, network = name, prefix] = /^(.+)\/(\d+)$/.exec(name) ?? [];
  if (isIP(network)) return isInSubnet(host, network, prefix);
  // With a leading dot it stands for the subdomains alone.
  const domain = name.replace(/^\*\./, ".");
  return name === "*" || host === domain || host.endsWith(domain.startsWith(".") ? domain : `.${domain}`);
}

function proxyInEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const text = server.protocol === "https:" ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!text) return undefined;
  const listed = (env.NO_PROXY || env.no_proxy || "").toLowerCase().match(/[^\s,]+/g) ?? [];
  const address = addressOf(server);
  if (address.host === "localhost" || ["127.0.0.0/8", "::1", ...listed].some((entry) => isExemptedBy(entry, address)))
    return undefined;
  return text.includes("://") ? text : `http://${text}`;
}

/** The kubeconfig's `proxy-url`; else the environment's, which never applies to loopback. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  const text = proxyUrl || proxyInEnvironment(server, env);
  if (text === undefined) return undefined;
  if (URL.canParse(text) && USUAL_PORTS.has(new URL(text).protocol)) return new URL(text);
  // The text may hold a password.
  const source = proxyUrl ? "proxy-url in the kubeconfig" : "the proxy in the environment";
  throw new Error(`${source} must be an http://, https:// or socks5:// URL`);
}

/** A socket that leads through the proxy to the destination. */
export async function tunnel(proxy: URL, destination: Address, timeoutMs: number): Promise<Socket> {
  try {
    const [userId, password] = [decodeURIComponent(proxy.username), decodeURIComponent(proxy.password)];
    if (proxy.protocol !== "socks5:")
      return await httpTunnel(proxy, destination, userId && `${userId}:${password}`, timeoutMs);
    const { SocksClient } = (await import("socks")).default;
    const through = { ...addressOf(proxy), type: 5, userId, password } as const;
    return (await SocksClient.createConnection({ command: "connect", proxy: through, destination, timeout: timeoutMs }))
      .socket;
  } catch (error) {
    throw new Error(`cannot connect through the proxy ${proxy.host}: ${messageOf(error)}`);
  }
}

async function httpTunnel(proxy: URL, { host, port }: Address, login: string, timeoutMs: number): Promise<Socket> {
  const { request } = proxy.protocol === "https:" ? await import("node:https") : await import("node:http");
  const path = hostAndPort(host, port);
  const headers = {
    host: path,
    ...(login && { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` }),
  };
  const address = addressOf(proxy);
  // Left alone, the proxy's certificate would be checked against the Host header.
  const servername = isIP(address.host) ? "" : address.host;
  return new Promise((resolve, reject) => {
    const outgoing = request({
      ...address,
      servername,
      method: "CONNECT",
      path,
      headers,
      agent: false,
      timeout: timeoutMs,
    });
    outgoing
      .on("connect", ({ statusCode, statusMessage }, socket) => {
        if (statusCode === 200) return resolve(socket.setTimeout(0));
        socket.destroy();
        reject(new Error(`it answered ${statusCode} ${statusMessage}`));
      })
      .on("timeout", () => outgoing.destroy(timeoutError(timeoutMs)))
      .on("error", reject)
      .end();
  });
}
