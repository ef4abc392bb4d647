import { createSocket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import { messageOf } from "../api/errors.ts";
import { canonicalIp, type Flag, FlagError, IPPortVar, IPVar, parseIpPort } from "../flags/index.ts";

export interface Endpoint {
  readonly ip: string;
  readonly port: number;
}

/** Puts the flag's name before whatever `read` refuses. */
export function reading<Value>(flagName: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new FlagError(`${flagName}: ${messageOf(error)}`, { cause: error });
  }
}

export function valueOf<Value>(flagName: string, flag: Flag<Value>, texts: readonly string[] = []): Value {
  for (const text of texts) reading(flagName, () => flag.set(text));
  return flag.value;
}

/** Binding is the one test that agrees with the kernel on every interface and alias. */
async function requireOwnAddress(flagName: string, ip: string): Promise<void> {
  const socket = createSocket(isIPv6(ip) ? "udp6" : "udp4");
  const isBound = await once(socket.bind(0, ip), "listening").then(Boolean, () => false);
  socket.close();
  const isForMany = /^(2(2[4-9]|[3-5]\d)\.|ff..:)/.test(ip);
  if (!isBound || isForMany) throw new FlagError(`${flagName}: ${ip} is not an address of this machine`);
}

/** An address of this machine, in canonical form. */
export async function ownIp(flagName: string, texts: readonly string[] | undefined): Promise<string | undefined> {
  const text = valueOf(flagName, new IPVar(), texts);
  if (text === "") return undefined;
  await requireOwnAddress(flagName, canonicalIp(text));
  return canonicalIp(text);
}

export async function ownEndpoint(
  flagName: string,
  texts: readonly string[] | undefined,
  usualPort: number,
): Promise<Endpoint | undefined> {
  const text = valueOf(flagName, new IPPortVar(), texts);
  if (text === "") return undefined;
  const { ip, port = usualPort } = parseIpPort(text);
  await requireOwnAddress(flagName, ip);
  return { ip, port };
}
