import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { lazy } from "../../api/lazy.ts";
import type { Backend } from "../backend.ts";
import { pathOf } from "../catalog.ts";
import { aggregatedDiscovery, legacyDiscovery } from "../discovery.ts";
import { noSuchPath } from "../endpoint.ts";
import type { Reply } from "./exchange.ts";
import { JSON_TYPE, parseMediaTypes } from "./media.ts";
import type { Route } from "./route.ts";
import { gitVersionOf } from "./version.ts";

const FIXED_PATHS = [
  "/api",
  "/apis",
  "/healthz",
  "/livez",
  "/metrics",
  "/openapi/v2",
  "/openapi/v3",
  "/readyz",
  "/version",
];

/** Serves what describes the API: discovery and OpenAPI. */
export class Documents {
  private readonly backend: Backend;
  private readonly openApi = lazy(
    async () => new (await import("../openapi/index.ts")).OpenApi(gitVersionOf(this.backend.kubeVersion)),
  );

  constructor(backend: Backend) {
    this.backend = backend;
  }

  async serve({ path }: Route, headers: IncomingHttpHeaders): Promise<Reply> {
    const { catalog } = this.backend.kinds;
    const { accept = "" } = headers;
    if (path.startsWith("/openapi/")) {
      const document = await (await this.openApi()).document(catalog, path, accept);
      if (document === undefined) throw noSuchPath();
      return cacheable(document.contentType, document.body, document.hash, headers);
    }
    const root = path.replace(/^\/|\/$/g, "");
    if (root === "")
      return json({
        paths: [
          ...FIXED_PATHS,
          ...catalog.flatMap(({ versions }) => versions.map((version) => `/${pathOf(version)}`)),
        ].sort(),
      });
    const media = parseMediaTypes(accept).find(
      ({ type, as, v }) => type === JSON_TYPE && (!as || (as === "APIGroupDiscoveryList" && v === "v2")),
    );
    if (media?.as && (root === "api" || root === "apis")) {
      const body = JSON.stringify(aggregatedDiscovery(catalog, root));
      const contentType = `${JSON_TYPE};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList`;
      return cacheable(contentType, body, createHash("sha256").update(body).digest("hex"), headers);
    }
    const document = legacyDiscovery(catalog, path, String(headers[":authority"] ?? headers.host ?? ""));
    if (document === undefined) throw noSuchPath();
    return json(document);
  }
}

function json(document: object): Reply {
  return { status: 200, contentType: JSON_TYPE, body: JSON.stringify(document) };
}

function cacheable(contentType: string, body: string | Uint8Array, hash: string, request: IncomingHttpHeaders): Reply {
  const headers = { etag: `"${hash}"`, vary: "Accept", "cache-control": "public" };
  return request["if-none-match"] === headers.etag
    ? { status: 304, headers }
    : { status: 200, contentType, headers, body };
}
