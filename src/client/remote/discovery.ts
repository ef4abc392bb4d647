import { ApiError } from "../../api/errors.ts";
import { parseApiVersion, qualifiedName } from "../../api/resource.ts";
import type { APIGroupList, APIResourceList } from "../../api/types/meta-v1.ts";
import type { ServedResource } from "../cluster.ts";
import type { Requester } from "./requester.ts";

/** Uses the per-group documents, which every version of Kubernetes serves. */
export async function discover(requester: Pick<Requester, "json">, only?: string): Promise<ServedResource[]> {
  const { groups } = await requester.json<APIGroupList>({ method: "GET", path: "/apis" });
  const asked = only ? groups.filter(({ name }) => name === only) : groups;
  const paths = [
    ...(only ? [] : ["/api/v1"]),
    ...asked.flatMap(({ versions }) => versions.map(({ groupVersion }) => `/apis/${groupVersion}`)),
  ];
  // An aggregated API that is down, often the metrics server, must not hide all the others.
  const lists = await Promise.all(
    paths.map((path) =>
      requester.json<APIResourceList>({ method: "GET", path }).catch((error: unknown) => {
        if (error instanceof ApiError && (error.code === 404 || (error.code === 503 && !only))) return undefined;
        throw error;
      }),
    ),
  );
  const seen = new Set<string>();
  return lists.flatMap((list) => {
    if (list === undefined) return [];
    const { group, version } = parseApiVersion(list.groupVersion);
    return list.resources
      .filter(({ name }) => !name.includes("/"))
      .map(({ name: plural, kind, namespaced, verbs }) => {
        const name = qualifiedName({ group, plural });
        const isPreferred = !seen.has(name);
        seen.add(name);
        const subresources = list.resources.flatMap((row) =>
          row.name.startsWith(`${plural}/`) ? [row.name.slice(plural.length + 1)] : [],
        );
        return { group, version, kind, plural, namespaced, verbs, subresources, isPreferred };
      });
  });
}
