import { mkdirSync, readFileSync, existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { systemClock } from "../../api/clock.ts";
import { ApiError, messageOf } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { dnsLabel } from "../../api/validation/names.ts";
import { runAgent } from "../../node/agent/index.ts";
import { hashOfAuthority, join as joinServer, type JoinLine, type Membership } from "../../node/agent/membership.ts";
import { nameFromHostname, type NodeSettings } from "../../node/host/machine.ts";
import { lockFolder } from "../../store/folder-lock.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { Failure } from "../exit-codes.ts";
import { defaultAgentDir } from "../local-servers.ts";
import { nodeSettingsOf } from "../node-flags.ts";
import type { NodeFlags } from "../node-options.ts";
import { interruption } from "../signals.ts";
import { printable, reportError, say } from "../terminal.ts";

interface AgentFlags extends NodeFlags {
  readonly join?: string;
  readonly token?: string;
  readonly caHash?: string;
  readonly nodeName?: string;
  readonly dataDir?: string;
}

/** What decides where pods go is set once, when the machine joins. */
interface Saved extends Membership {
  readonly joinedWith: Pick<NodeSettings, "labels" | "taints">;
}

const HOW_TO_JOIN = "run `berth node invite` on the server, and the line that it prints here";

function checkFlags({ join: server, token, caHash, nodeName, dataDir }: AgentFlags): void {
  if (dataDir === "") throw new Failure("usage", "--data-dir is empty; name a folder");
  if (server !== undefined && !(/^https:\/\/[^/@?#]+\/?$/.test(server) && URL.canParse(server)))
    throw new Failure(
      "usage",
      `--join: ${JSON.stringify(server)} is not a server's URL, such as https://192.0.2.10:7443`,
    );
  if (token !== undefined && !/^[\da-f]{32}$/.test(token))
    throw new Failure("usage", "--token: it must be 32 hexadecimal digits");
  if (caHash !== undefined && !/^sha256:[\da-f]{64}$/.test(caHash))
    throw new Failure("usage", "--ca-hash: it must be sha256: and 64 hexadecimal digits");
  if (nodeName !== undefined && !dnsLabel.test(nodeName))
    throw new Failure(
      "usage",
      `--node-name: ${JSON.stringify(nodeName)} is not up to 63 lower-case letters, digits and dashes`,
    );
}

function joinLineOf({ join: server, token, caHash }: AgentFlags): JoinLine {
  if (server && token && caHash) return { server: new URL(server).origin, token, caHash };
  throw new Failure(
    "usage",
    `this machine has not joined a server, which takes --join, --token and --ca-hash; ${HOW_TO_JOIN}`,
  );
}

async function enrol(flags: AgentFlags, { labels, taints }: NodeSettings): Promise<Saved> {
  const line = joinLineOf(flags);
  const name = flags.nodeName ?? nameFromHostname();
  const membership = await joinServer(line, { name, labels, taints }).catch((error: unknown) => {
    const advice = "code" in Object(error) && !(error instanceof ApiError) ? "; see --bind-address of `berth up`" : "";
    throw new Error(`cannot join ${line.server}: ${messageOf(error)}${advice}`, { cause: error });
  });
  return { ...membership, joinedWith: { labels, taints } };
}

function readSaved(path: string): Saved {
  try {
    const saved = JSON.parse(readFileSync(path, "utf8")) as Saved;
    hashOfAuthority(saved.ca);
    return saved;
  } catch (error) {
    throw new Error(`cannot read ${path}: ${messageOf(error)}; remove it, delete the Node, and join again`);
  }
}

/** The line that joined can be run again as it is, and a new --join follows a server that has moved. */
function resume(saved: Saved, flags: AgentFlags, { labels, taints }: NodeSettings): Saved {
  const advice = "choose another folder with --data-dir";
  if (flags.caHash && flags.caHash !== hashOfAuthority(saved.ca))
    throw new Error(`the data folder belongs to another server, ${saved.server}; ${advice}`);
  if (flags.nodeName && flags.nodeName !== saved.name)
    throw new Error(`the data folder belongs to the node ${saved.name}; ${advice}`);
  if ((flags.nodeLabels ?? flags.registerWithTaints) && !jsonEqual({ labels, taints }, saved.joinedWith))
    say("labels and taints are set when a machine joins; change them with `kubectl label` and `kubectl taint`");
  return { ...saved, server: flags.join ? new URL(flags.join).origin : saved.server };
}

export async function node(flags: AgentFlags): Promise<void> {
  checkFlags(flags);
  const settings = await nodeSettingsOf(flags);
  const dataDir = resolve(flags.dataDir ?? defaultAgentDir());
  const privateDir = join(dataDir, "agent");
  const path = join(privateDir, "membership.json");
  if (existsSync(join(dataDir, "format-version")))
    throw new Error(`${dataDir} is the data folder of a server; choose another with --data-dir`);
  if (!existsSync(path)) joinLineOf(flags);
  mkdirSync(privateDir, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(dataDir, join(privateDir, "owner.mdb"));
  try {
    const membership = existsSync(path) ? resume(readSaved(path), flags, settings) : await enrol(flags, settings);
    writePrivateFile(path, JSON.stringify(membership, undefined, 2));
    const { name, server } = membership;
    const stopping = new AbortController();
    void interruption(["SIGINT", "SIGTERM", "SIGHUP"]).then(() => stopping.abort());
    const ending = await runAgent({
      membership,
      host: { dataDir, settings: { ...settings, labels: undefined, taints: undefined } },
      clock: systemClock,
      signal: stopping.signal,
      reportError,
      onLink(fault) {
        if (fault) say(`no link to ${server} (${fault}); jobs carry on, and it keeps trying`);
        else console.log(printable(`Node ${name} is connected to ${server}`));
      },
    });
    if (ending === "stopped") return console.log("Stopped. Running jobs carry on, and are adopted at the next start.");
    rmSync(path);
    throw new Error(`the node ${name} has been deleted, so its jobs were ended; to add it again, ${HOW_TO_JOIN}`);
  } finally {
    await unlock();
  }
}
