import { systemClock } from "../../api/clock.ts";
import { messageOf } from "../../api/errors.ts";
import { Activity } from "../activity.ts";
import { type Kubeconfig, loadKubeconfig, parseKubeconfig } from "../kubeconfig.ts";
import { connect as connectRemote } from "../remote.ts";
import type { ReportError } from "../runtime.ts";
import { followSignals } from "../signals.ts";
import { Client } from "./client.ts";
import { typedError } from "./errors.ts";
import type { Link } from "./link.ts";
import { checkOptions, CLIENT_OPTIONS } from "./checks.ts";
import type { ClientOptions } from "./options.ts";

export interface ConnectOptions extends ClientOptions {
  /** The text of a kubeconfig, or its parsed form. */
  readonly kubeconfig?: string | Kubeconfig;
  /** Without either: the files of `KUBECONFIG`, else `~/.kube/config`, else this pod's service account. */
  readonly kubeconfigPath?: string;
  /** In place of the kubeconfig's current one. */
  readonly context?: string;
  /** For each request but watches and logs. The default is a little over what a server allows itself. */
  readonly timeoutMs?: number;
}

export function reporterOf({ onError }: Pick<ClientOptions, "onError">): ReportError {
  return (doing, error) => (onError ? onError(typedError(error), doing) : console.error("berth: %s:", doing, error));
}

async function kubeconfigOf({ kubeconfig, kubeconfigPath }: ConnectOptions): Promise<Kubeconfig> {
  if (kubeconfig !== undefined && kubeconfigPath !== undefined)
    throw new TypeError("give kubeconfig or kubeconfigPath, not both");
  if (typeof kubeconfig !== "string") return kubeconfig ?? loadKubeconfig(kubeconfigPath);
  return parseKubeconfig(kubeconfig, ".").catch((error: unknown) => {
    throw new Error(`cannot read the text given as kubeconfig: ${messageOf(error)}; a file goes in kubeconfigPath`, {
      cause: error,
    });
  });
}

/** A client of the cluster that a kubeconfig names. It opens no connection before the first request. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  // A misspelt option would reach the default cluster, which may be one that matters.
  checkOptions("connect", options, [...CLIENT_OPTIONS, "kubeconfig", "kubeconfigPath", "context", "timeoutMs"]);
  const config = await kubeconfigOf(options);
  const chosen = { ...config, "current-context": options.context ?? config["current-context"] };
  const remote = connectRemote(chosen, systemClock, { timeoutMs: options.timeoutMs });
  const closing = followSignals();
  const link: Link = {
    clock: systemClock,
    activity: new Activity(),
    signal: closing.signal,
    reportError: reporterOf(options),
    clusterWith: (call) => remote.withOptions(call),
  };
  return new Client(link, { ...options, namespace: options.namespace ?? remote.namespace }, () => {
    closing.abort();
    remote.close();
  });
}
