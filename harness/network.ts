/** Machines for tests: network namespaces joined by a bridge, with no way out. They go with the processes that hold them. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { type Daemon, startDaemon } from "./process.ts";

export interface NetworkHost {
  readonly address: string;
  /** The command line that runs another on this host. It keeps the process id. */
  inside(...argv: readonly string[]): [string, string[]];
  /** Pulls its cable, or puts it back. */
  setConnected(this: void, isConnected: boolean): void;
}

export interface Network {
  /** The first holds the bridge, and cannot be disconnected. */
  readonly hosts: readonly NetworkHost[];
  remove(): Promise<unknown>;
}

/** Anyone but root has the right to make networks only inside a user namespace. */
const isRoot = process.getuid?.() === 0;

function entering({ pid }: Daemon, argv: readonly string[]): [string, string[]] {
  return [
    "nsenter",
    [`--target=${pid}`, "--net", ...(isRoot ? [] : ["--user", "--preserve-credentials"]), "--", ...argv],
  ];
}

async function hold(command: string, args: readonly string[]): Promise<Daemon> {
  const holder = startDaemon(command, [...args, "--net", "sleep", "3600"]);
  await holder.until(() => readFileSync(`/proc/${holder.pid}/comm`, "utf8") === "sleep\n");
  return holder;
}

export async function startNetwork(size: number): Promise<Network> {
  const ip = (holder: Daemon, line: string): void => void execFileSync(...entering(holder, ["ip", ...line.split(" ")]));
  const hub = await hold("unshare", isRoot ? [] : ["--map-root-user"]);
  const holders = [hub];
  ip(hub, "link add eth0 type bridge");
  for (let i = 1; i < size; i++) {
    const holder = await hold(...entering(hub, ["unshare"]));
    holders.push(holder);
    ip(hub, `link add cable${i} up master eth0 type veth peer name eth0 netns ${holder.pid}`);
  }
  const hosts = holders.map((holder, i): NetworkHost => {
    const address = `192.0.2.${i + 1}`;
    for (const line of ["link set lo up", `address add ${address}/24 dev eth0`, "link set eth0 up"]) ip(holder, line);
    return {
      address,
      inside: (...argv) => entering(holder, argv),
      setConnected: (isConnected) => ip(hub, `link set cable${i} ${isConnected ? "master eth0" : "nomaster"}`),
    };
  });
  // A bridge takes a moment to notice its cables.
  await hub.until(() => execFileSync(...entering(hub, ["ip", "link", "show", "eth0"])).includes("state UP"));
  return { hosts, remove: () => Promise.all(holders.map((holder) => holder.stop())) };
}
