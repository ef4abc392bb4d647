import type { Backend } from "../backend.ts";
import { noSuchPath } from "../endpoint.ts";
import type { Reply } from "./exchange.ts";
import { JSON_TYPE } from "./media.ts";
import type { Route } from "./route.ts";

const PROBE = /^\/(healthz|livez|readyz)(?:\/(\w*))?$/;
const TEXT = "text/plain; charset=utf-8";

/** The Kubernetes release whose API is served. */
export const GIT_VERSION = "v1.34.3+berth";

/** Clients parse every member, so all are present. */
const VERSION = {
  major: "1",
  minor: "34",
  emulationMajor: "1",
  emulationMinor: "34",
  minCompatibilityMajor: "1",
  minCompatibilityMinor: "33",
  gitVersion: GIT_VERSION,
  gitCommit: "",
  gitTreeState: "",
  buildDate: "",
  goVersion: "",
  compiler: `node ${process.version}`,
  platform: `${process.platform}/${process.arch === "x64" ? "amd64" : process.arch}`,
};

/** Health and version, which need no credentials, as in Kubernetes. Gives nothing for any other path. */
export function answerProbe({ store }: Backend, { path, query }: Route): Reply | undefined {
  if (path === "/version" || path === "/version/")
    return { status: 200, contentType: JSON_TYPE, body: JSON.stringify(VERSION, undefined, 2) };
  const [, probe, only] = PROBE.exec(path) ?? [];
  if (probe === undefined) return undefined;
  // A full disk is no reason to restart the process, so it does not count against liveness.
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
