import { createInterface } from "node:readline";
import { pods } from "../../api/resources.ts";
import { ignoreForbidden } from "../../api/errors.ts";
import { linkTo } from "../../ui/links.ts";
import { PROBE } from "../../ui/watches.ts";
import { openPage } from "../dashboard.ts";
import { chooseLocalServer } from "../local-servers.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { interruption } from "../signals.ts";
import { say } from "../terminal.ts";
import { schedulerNamesOf } from "../workloads.ts";

interface UiOptions extends ClientOptions {
  readonly port?: number;
}

export async function ui(options: UiOptions): Promise<void> {
  const asksForOwn = [options.kubeconfig, options.namespace, options.port].some((flag) => flag !== undefined);
  const local = asksForOwn ? undefined : await chooseLocalServer();
  if (local?.page) return console.log(linkTo(local.page, Date.now()));
  return withSession({ ...options, kubeconfig: options.kubeconfig ?? local?.path }, async (session) => {
    const { cluster, runtime, config, namespace } = session;
    // A cluster that cannot be reached is better told of here than on the page.
    await cluster.list(pods, { namespace, fieldSelector: PROBE }).catch(ignoreForbidden);
    const scope = { namespace, isNarrow: options.namespace !== undefined, schedulerNames: schedulerNamesOf(session) };
    const door = await openPage(
      { ...runtime, ...scope, title: config["current-context"] ?? "" },
      options.port ?? 0,
      "--port",
    );
    const interrupted = interruption();
    const printLink = (): void => console.log(linkTo(door, Date.now()));
    printLink();
    say(`that link works once; ${process.stdin.isTTY ? "Enter prints another, and " : ""}Ctrl-C stops the page`);
    const keys = process.stdin.isTTY ? createInterface({ input: process.stdin }).on("line", printLink) : undefined;
    await interrupted;
    keys?.close();
  });
}
