import type { Stored } from "../../api/object.ts";
import type { HTTPIngressPath, Ingress, IngressBackend } from "../../api/types/networking-v1.ts";
import { oldestFirst } from "../shared/pod-state.ts";

export interface Route {
  readonly namespace: string;
  readonly backend: IngressBackend;
}

interface PathRoute extends Route {
  readonly isExact: boolean;
  /** Decoded. A prefix has no slash at its end. */
  readonly path: string;
}

/** Escapes that are not UTF-8 stay as they are. */
const decodePath = (path: string): string =>
  path.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());

/** The path that rules are matched against. Nothing if a backend could resolve it to one that another rule covers. */
export function pathOfTarget(target: string): string | undefined {
  const path = decodePath(target.replace(/\?.*/s, ""));
  return target.startsWith("/") && !/[/\\]\.\.?([/\\;#]|$)/.test(path) ? path.replace(/\/{2,}/g, "/") : undefined;
}

/** The names under which rules for a host are filed, the most specific first. A wildcard covers one label. */
function patternsOf(host: string): string[] {
  const name = host.toLowerCase().replace(/\.?(:\d*)?$/, "");
  return [name, name.replace(/^[^.]+\./, "*."), ""];
}

function pathRouteOf(namespace: string, { path = "/", pathType, backend }: HTTPIngressPath): PathRoute {
  const isExact = pathType === "Exact";
  return { namespace, backend, isExact, path: isExact ? decodePath(path) : decodePath(path).replace(/\/+$/, "") };
}

function covers({ isExact, path }: PathRoute, asked: string): boolean {
  return asked === path || (!isExact && asked.startsWith(path) && asked[path.length] === "/");
}

/** Where requests go. Of Ingresses that claim the same thing, the oldest has it. */
export class RoutingTable {
  private readonly paths = new Map<string, PathRoute[]>();
  private readonly defaults = new Map<string, Route>();
  private readonly secrets = new Map<string, string>();

  constructor(ingresses: readonly Stored<Ingress>[]) {
    let anyDefault: Route | undefined;
    for (const { metadata, spec } of ingresses.toSorted(oldestFirst)) {
      const { namespace = "" } = metadata;
      const fallback = spec?.defaultBackend && { namespace, backend: spec.defaultBackend };
      anyDefault ??= fallback;
      for (const { host = "", http } of spec?.rules?.length ? spec.rules : [{}]) {
        const routes = this.paths.get(host) ?? [];
        this.paths.set(host, routes);
        for (const path of http?.paths ?? []) routes.push(pathRouteOf(namespace, path));
        if (fallback && !this.defaults.has(host)) this.defaults.set(host, fallback);
      }
      for (const { hosts, secretName } of spec?.tls ?? [])
        for (const host of hosts?.length ? hosts : [""])
          if (secretName && !this.secrets.has(host)) this.secrets.set(host, `${namespace}/${secretName}`);
    }
    if (anyDefault && !this.defaults.has("")) this.defaults.set("", anyDefault);
    for (const routes of this.paths.values())
      routes.sort((a, b) => b.path.length - a.path.length || Number(b.isExact) - Number(a.isExact));
  }

  find(host: string, path: string): Route | undefined {
    for (const pattern of patternsOf(host)) {
      const route = this.paths.get(pattern)?.find((other) => covers(other, path)) ?? this.defaults.get(pattern);
      if (route) return route;
    }
    return undefined;
  }

  /** The key of the Secret with the certificate for a server name, which is empty if the client sent none. */
  secretFor(serverName: string): string | undefined {
    return patternsOf(serverName)
      .map((pattern) => this.secrets.get(pattern))
      .find(Boolean);
  }
}
