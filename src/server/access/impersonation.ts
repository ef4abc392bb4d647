import type { IncomingHttpHeaders } from "node:http";
import { unescape } from "node:querystring";
import { badRequest } from "../../api/errors.ts";
import type { Access, Authorizer, User } from "../request.ts";
import { authorize } from "./authorize.ts";
import { AUTHENTICATED, parseServiceAccountName, serviceAccountGroups } from "./users.ts";

const EXTRA_PREFIX = "impersonate-extra-";
const UNAUTHENTICATED = "system:unauthenticated";

const impersonation = (group: string, resource: string, name: string, subresource = "", namespace = ""): Access => ({
  verb: "impersonate",
  group,
  resource,
  subresource,
  namespace,
  name,
});

/** The right to act under a user's name. */
export function accessToActAs(userName: string): Access {
  const account = parseServiceAccountName(userName);
  return account
    ? impersonation("", "serviceaccounts", account.name, "", account.namespace)
    : impersonation("", "users", userName);
}

export const accessToJoin = (group: string): Access => impersonation("", "groups", group);

/** The user that the `Impersonate-*` headers name, each part of whom the caller must be allowed to take on. */
export function impersonate(authorizer: Authorizer, caller: User, headers: IncomingHttpHeaders): User {
  const name = textOf(headers["impersonate-user"]);
  const uid = textOf(headers["impersonate-uid"]);
  const asked = valuesOf(headers["impersonate-group"]);
  const extras = Object.keys(headers).filter((header) => header.startsWith(EXTRA_PREFIX));
  if (!name) {
    if (uid || asked.length > 0 || extras.length > 0)
      throw badRequest("requested impersonation of groups, a uid or extras without impersonating a user");
    return caller;
  }
  const extra = extras.map(
    (header) => [unescape(header.slice(EXTRA_PREFIX.length)), valuesOf(headers[header])] as const,
  );
  const needed = [
    accessToActAs(name),
    ...asked.map(accessToJoin),
    ...extra.flatMap(([key, values]) =>
      values.map((value) => impersonation("authentication.k8s.io", "userextras", value, key)),
    ),
    ...(uid ? [impersonation("authentication.k8s.io", "uids", uid)] : []),
  ];
  for (const access of needed) authorize(authorizer, caller, access);

  const account = parseServiceAccountName(name);
  const groups = account && asked.length === 0 ? serviceAccountGroups(account.namespace) : asked;
  if (!groups.includes(AUTHENTICATED) && !groups.includes(UNAUTHENTICATED))
    groups.push(name === "system:anonymous" ? UNAUTHENTICATED : AUTHENTICATED);
  return { name, uid: uid || undefined, groups, extra: extra.length > 0 ? Object.fromEntries(extra) : undefined };
}

/** Node reads headers as Latin-1, and clients send UTF-8. */
function textOf(header: string | string[] | undefined): string {
  return header === undefined ? "" : Buffer.from(String(header), "latin1").toString();
}

/** Node joins a repeated header with a comma and a space. */
function valuesOf(header: string | string[] | undefined): string[] {
  return header === undefined ? [] : textOf(header).split(", ");
}
