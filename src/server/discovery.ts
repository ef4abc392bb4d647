/** The discovery documents, as pure functions of `catalogOf(kinds, actions)`. */
import { unlessEmpty } from "../api/collections.ts";
import type { GroupVersionKind } from "../api/json-schema.ts";
import type { Kind } from "../api/kind.ts";
import { apiVersionOf } from "../api/resource.ts";
import type { APIGroupDiscoveryList, APIResourceDiscovery } from "../api/types/apidiscovery-v2.ts";
import type {
  APIGroup,
  APIGroupList,
  APIResource,
  APIResourceList,
  APIVersions,
  GroupVersionForDiscovery,
} from "../api/types/meta-v1.ts";
import type { ServedResource } from "../client/cluster.ts";
import { type CatalogEntry, type CatalogGroup, type CatalogVersion, pathOf } from "./catalog.ts";

const singularOf = ({ singular, resource }: Kind): string => singular ?? resource.kind.toLowerCase();
const kindOf = ({ group, version, kind }: GroupVersionKind): GroupVersionKind => ({ group, version, kind });

export function servedResources(catalog: readonly CatalogGroup[]): ServedResource[] {
  return catalog.flatMap(({ versions }) => {
    const seen = new Set<string>();
    return versions
      .flatMap(({ entries }) => entries)
      .map(({ kind: { resource }, verbs, subresources }) => {
        const isPreferred = !seen.has(resource.plural);
        seen.add(resource.plural);
        return { ...resource, verbs, subresources: subresources.map(({ name }) => name), isPreferred };
      });
  });
}

/**
 * The document at `/api`, `/apis`, `/apis/GROUP` or an API version's path, in the form that every client
 * understands. `serverAddress` is the `host:port` at which the client reached the server.
 */
export function legacyDiscovery(
  catalog: readonly CatalogGroup[],
  path: string,
  serverAddress: string,
): APIVersions | APIGroupList | APIGroup | APIResourceList | undefined {
  const named = catalog.filter(({ name }) => name !== "");
  const wanted = path.replace(/^\/|\/$/g, "");
  if (wanted === "apis") return { kind: "APIGroupList", apiVersion: "v1", groups: named.map(legacyGroup) };
  if (wanted === "api") {
    const serverAddressByClientCIDRs = [{ clientCIDR: "0.0.0.0/0", serverAddress }];
    return { kind: "APIVersions", versions: ["v1"], serverAddressByClientCIDRs };
  }
  const group = named.find(({ name }) => wanted === `apis/${name}`);
  if (group) return { kind: "APIGroup", apiVersion: "v1", ...legacyGroup(group) };
  const version = catalog.flatMap(({ versions }) => versions).find((candidate) => pathOf(candidate) === wanted);
  return (
    version && {
      kind: "APIResourceList",
      apiVersion: version.group ? "v1" : undefined,
      groupVersion: apiVersionOf(version),
      resources: version.entries.flatMap(legacyResources),
    }
  );
}

function legacyGroup({ name, versions }: CatalogGroup): APIGroup {
  const listed = (served: CatalogVersion): GroupVersionForDiscovery => ({
    groupVersion: apiVersionOf(served),
    version: served.version,
  });
  return { name, versions: versions.map(listed), preferredVersion: listed(versions[0]) };
}

function legacyResources({ kind, verbs, subresources }: CatalogEntry): APIResource[] {
  const { resource } = kind;
  const { plural, namespaced } = resource;
  return [
    {
      name: plural,
      singularName: singularOf(kind),
      namespaced,
      kind: resource.kind,
      verbs,
      shortNames: unlessEmpty(kind.shortNames),
      categories: unlessEmpty(kind.categories),
    },
    ...subresources.map((subresource) => {
      const body = subresource.body?.resource ?? subresource.connects ?? resource;
      const named = apiVersionOf(body) === apiVersionOf(resource) ? { kind: body.kind } : kindOf(body);
      return {
        name: `${plural}/${subresource.name}`,
        singularName: "",
        namespaced,
        ...named,
        verbs: subresource.verbs,
      };
    }),
  ];
}

/** All of `/api` or of `/apis` in one document. The two versions of the format have the same shape. */
export function aggregatedDiscovery(
  catalog: readonly CatalogGroup[],
  root: "api" | "apis",
  formatVersion: "v2" | "v2beta1" = "v2",
): APIGroupDiscoveryList {
  return {
    kind: "APIGroupDiscoveryList",
    apiVersion: `apidiscovery.k8s.io/${formatVersion}`,
    metadata: {},
    items: catalog
      .filter(({ name }) => (name === "") === (root === "api"))
      .map(({ name, versions }) => ({
        metadata: name ? { name } : {},
        versions: versions.map(({ version, entries }) => ({
          version,
          resources: entries.map(aggregatedResource),
          freshness: "Current",
        })),
      })),
  };
}

function aggregatedResource({ kind, verbs, subresources }: CatalogEntry): APIResourceDiscovery {
  const { resource } = kind;
  return {
    resource: resource.plural,
    responseKind: kindOf(resource),
    scope: resource.namespaced ? "Namespaced" : "Cluster",
    singularResource: singularOf(kind),
    verbs,
    shortNames: unlessEmpty(kind.shortNames),
    categories: unlessEmpty(kind.categories),
    subresources: unlessEmpty(subresources)?.map((subresource) => ({
      subresource: subresource.name,
      responseKind: kindOf(subresource.body?.resource ?? subresource.connects ?? resource),
      verbs: subresource.verbs,
    })),
  };
}
