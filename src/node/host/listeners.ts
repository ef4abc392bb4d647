/** Who listens on the machine's TCP ports, as Linux tells it. */
import { readdirSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { endianness } from "node:os";
import { formatIp, parseIp } from "../../api/network/ip.ts";
import { ignoreGone } from "./proc-files.ts";

export interface Listener {
  /** In canonical form. */
  readonly ip: string;
  readonly port: number;
  /** What a descriptor of this socket links to. */
  readonly id: string;
}

const LISTENING = /^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm;

function ipOf(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  const text = bytes.length === 4 ? bytes.join(".") : bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  const ip = parseIp(text);
  return ip ? formatIp(ip) : text;
}

/** Empty where there is no /proc. */
export async function allListeners(): Promise<Listener[]> {
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "latin1").catch(ignoreGone)),
  );
  return [...tables.join("\n").matchAll(LISTENING)].map(([, ip = "", port = "", inode]) => ({
    ip: ipOf(ip),
    port: Number.parseInt(port, 16),
    id: `socket:[${inode}]`,
  }));
}

export async function busyPorts(): Promise<Set<number>> {
  return new Set((await allListeners()).map(({ port }) => port));
}

/** Nothing if the descriptor has been closed. */
export function targetOf(descriptorPath: string): string | undefined {
  try {
    return readlinkSync(descriptorPath);
  } catch (error) {
    return ignoreGone(error);
  }
}

/** The path of a descriptor for each thing that these processes hold open, by what it links to. */
export function descriptorsOf(pids: Iterable<number>): Map<string | undefined, string> {
  const paths = [...pids].flatMap((pid) => {
    try {
      return readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
    } catch (error) {
      return ignoreGone(error) ?? [];
    }
  });
  return new Map(paths.map((path) => [targetOf(path), path]));
}
