import { badRequest } from "../../api/errors.ts";
import { resourceAccess } from "../access/authorize.ts";
import { noSuchPath } from "../endpoint.ts";
import type { Access } from "../request.ts";
import { selectedName, selectedNode } from "../verbs/filter.ts";
import { Query } from "./query.ts";

export interface ResourceRoute {
  readonly verb: string;
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly namespace: string;
  readonly name: string;
  readonly subresource: string;
}

export interface Route {
  readonly path: string;
  readonly query: Query;
  readonly resource: ResourceRoute | undefined;
}

const VERBS = new Map([
  ["GET", "get"],
  ["HEAD", "get"],
  ["POST", "create"],
  ["PUT", "update"],
  ["PATCH", "patch"],
  ["DELETE", "delete"],
]);
/** `/namespaces/NAME/status` is part of a namespace, not a resource inside it. */
const NAMESPACE_SUBRESOURCES = ["status", "finalize"];

export function parseRoute(method: string, url: string): Route {
  const mark = url.indexOf("?");
  const path = mark < 0 ? url : url.slice(0, mark);
  const query = new Query(mark < 0 ? "" : url.slice(mark + 1));
  return { path, query, resource: parseResource(method, path, query) };
}

function parseResource(method: string, path: string, query: Query): ResourceRoute | undefined {
  const parts = path.split("/");
  if (parts.at(-1) === "") parts.pop();
  const isCore = parts[1] === "api";
  let next = isCore ? 3 : 4;
  if ((!isCore && parts[1] !== "apis") || parts.length <= next) return undefined;
  const group = isCore ? "" : decode(parts[2]);
  const version = decode(parts[next - 1]);
  const isWatchPath = parts[next] === "watch" && method === "GET";
  if (isWatchPath) next++;
  let namespace = "";
  const inner = parts[next + 2];
  if (parts[next] === "namespaces" && inner !== undefined && !(isCore && NAMESPACE_SUBRESOURCES.includes(inner))) {
    namespace = decode(parts[next + 1]);
    next += 2;
  }
  if (parts.length > next + 3 || parts.includes("", 1)) throw noSuchPath();
  const name = decode(parts[next + 1]);

  let verb = VERBS.get(method) ?? method.toLowerCase();
  if (isWatchPath) verb = "watch";
  else if (!name && verb === "get") verb = query.flag("watch") ? "watch" : "list";
  else if (!name && verb === "delete") verb = "deletecollection";
  return { verb, group, version, plural: decode(parts[next]), namespace, name, subresource: decode(parts[next + 2]) };
}

function decode(segment = ""): string {
  if (!segment.includes("%")) return segment;
  let decoded: string;
  try {
    decoded = decodeURIComponent(segment);
  } catch {
    throw badRequest(`the path has a malformed escape in ${JSON.stringify(segment)}`);
  }
  if (decoded.includes("/")) throw noSuchPath();
  if (decoded.includes("%"))
    throw badRequest(`Name parameter invalid: ${JSON.stringify(decoded)}: may not contain '%'`);
  return decoded;
}

export function accessOfRoute(method: string, { path, query, resource }: Route): Access {
  if (resource === undefined) return { verb: method.toLowerCase(), path };
  const { verb, group, plural, subresource, namespace } = resource;
  const name =
    resource.name || ((verb === "list" || verb === "watch") && selectedName(query.text("fieldSelector") ?? "")) || "";
  const access = resourceAccess(verb, { group, plural }, { namespace, name, subresource });
  const fieldSelector = resource.name ? undefined : query.text("fieldSelector");
  return fieldSelector && verb !== "create" ? { ...access, selectedNode: selectedNode(fieldSelector) } : access;
}
