import type { Backend } from "../backend.ts";
import { noSuchPath } from "../endpoint.ts";
import type { Reply } from "./exchange.ts";
import { JSON_TYPE } from "./media.ts";
import type { Route } from "./route.ts";
import { versionInfo } from "./version.ts";

const PROBE = /^\/(healthz|livez|readyz)(?:\/(\w*))?$/;
const TEXT = "text/plain; charset=utf-8";

/** As in Kubernetes, anybody may get these. A single check, such as `/readyz/ping`, needs a right to its path. */
export const OPEN_PATHS: ReadonlySet<string> = new Set(["/healthz", "/livez", "/readyz", "/version", "/version/"]);

/** Health and version. Gives nothing for any other path. */
export async function answerProbe({ store, kubeVersion }: Backend, { path, query }: Route): Promise<Reply | undefined> {
  if (path === "/version" || path === "/version/")
    return { status: 200, contentType: JSON_TYPE, body: JSON.stringify(versionInfo(kubeVersion), undefined, 2) };
  const [, probe, only] = PROBE.exec(path) ?? [];
  if (probe === undefined) return undefined;
  // A full disk is no reason to restart the process, so it does not count against liveness.
  if (probe !== "livez") await store.recheck();
  const checks = Object.entries({ ping: true, ...(probe !== "livez" && { store: !store.isFailing }) }).filter(
    ([name]) => (only ? name === only : !query.all("exclude").includes(name)),
  );
  if (only && checks.length === 0) throw noSuchPath();
  const passes = checks.every(([, isOk]) => isOk);
  const lines = checks.map(([name, isOk]) => (isOk ? `[+]${name} ok\n` : `[-]${name} failed\n`));
  const body =
    passes && query.text("verbose") === undefined
      ? "ok"
      : `${lines.join("")}${probe} check ${passes ? "passed" : "failed"}\n`;
  return { status: passes ? 200 : 500, contentType: TEXT, body };
}
