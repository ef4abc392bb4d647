/** The documents under `/openapi`. Load this module with `import()`. */
import { createHash } from "node:crypto";
import { stringifyJson } from "../../api/codec/json.ts";
import { isSameList } from "../../api/collections.ts";
import { type CatalogGroup, type CatalogVersion, pathOf } from "../catalog.ts";
import { documentV2, documentV3 } from "./documents.ts";

/** What client-go asks for. The reply spells it with a dot, since `@` may not stand in a media type. */
export const GNOSTIC_ACCEPT = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
const GNOSTIC_TYPE = GNOSTIC_ACCEPT.replace("@", ".");

export interface OpenApiDocument {
  readonly contentType: string;
  readonly body: Uint8Array;
  /** Of the body. It serves as the ETag, and as the `hash` in the index's links. */
  readonly hash: string;
}

function documentOf(body: Uint8Array, contentType: string): OpenApiDocument {
  return { contentType, body, hash: createHash("sha256").update(body).digest("hex").toUpperCase() };
}

const jsonDocument = (value: object): OpenApiDocument =>
  documentOf(Buffer.from(stringifyJson(value)), "application/json");

/** The things that a document is made from. A review's kind is made anew for each catalog, but its resource is not. */
function sourcesOf(versions: readonly CatalogVersion[]): unknown[] {
  return versions
    .flatMap(({ entries }) => entries)
    .flatMap(({ kind, subresources }) => [kind.isCustom ? kind : kind.resource, subresources.length]);
}

/** Builds each document when it is first asked for, and again only once its own kinds have changed. */
export class OpenApi {
  private readonly kubeVersion: string;
  private readonly built = new Map<
    string,
    { readonly sources: readonly unknown[]; readonly document: OpenApiDocument }
  >();

  /** `kubeVersion` is such as `v1.34.3`. */
  constructor(kubeVersion: string) {
    this.kubeVersion = kubeVersion;
  }

  /** The document at `/openapi/v2`, `/openapi/v3` or `/openapi/v3/apis/GROUP/VERSION`, if there is one. */
  async document(catalog: readonly CatalogGroup[], path: string, accept = ""): Promise<OpenApiDocument | undefined> {
    const versions = catalog.flatMap((group) => group.versions);
    const wanted = path.replace(/\/$/, "");
    if (wanted === "/openapi/v3") return this.index(versions);
    if (wanted !== "/openapi/v2") {
      const version = versions.find((candidate) => wanted === `/openapi/v3/${pathOf(candidate)}`);
      return version && this.versionDocument(version);
    }
    if (!accept.includes(GNOSTIC_ACCEPT) && !accept.includes(GNOSTIC_TYPE))
      return this.cached("v2", versions, () => jsonDocument(documentV2(versions, this.kubeVersion)));
    const { encodeGnostic } = await import("./gnostic.ts");
    return this.cached("gnostic", versions, () =>
      documentOf(encodeGnostic(documentV2(versions, this.kubeVersion)), GNOSTIC_TYPE),
    );
  }

  private index(versions: readonly CatalogVersion[]): OpenApiDocument {
    return this.cached("v3", versions, () => {
      const served = new Set(versions.map(pathOf));
      for (const key of this.built.keys()) if (key.startsWith("api") && !served.has(key)) this.built.delete(key);
      const links = versions.map((version) => [
        pathOf(version),
        { serverRelativeURL: `/openapi/v3/${pathOf(version)}?hash=${this.versionDocument(version).hash}` },
      ]);
      return jsonDocument({ paths: Object.fromEntries(links) });
    });
  }

  private versionDocument(version: CatalogVersion): OpenApiDocument {
    return this.cached(pathOf(version), [version], () => jsonDocument(documentV3(version, this.kubeVersion)));
  }

  private cached(key: string, versions: readonly CatalogVersion[], build: () => OpenApiDocument): OpenApiDocument {
    const sources = sourcesOf(versions);
    const known = this.built.get(key);
    if (known && isSameList(known.sources, sources)) return known.document;
    const document = build();
    this.built.set(key, { sources, document });
    return document;
  }
}
