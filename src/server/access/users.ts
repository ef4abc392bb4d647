import type { User } from "../request.ts";

export const MASTERS = "system:masters";
export const AUTHENTICATED = "system:authenticated";

/** Names the server's own authority in a CertificateSigningRequest. */
export const CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client";

/** The server itself, and the controllers that run inside it. */
export const SERVER_USER: User = { name: "system:apiserver", groups: [MASTERS, AUTHENTICATED] };

/** The holder of the kubeconfig that a server gives out. */
export const ADMINISTRATOR: User = { name: "admin", groups: [MASTERS, AUTHENTICATED] };

export function serviceAccountName(namespace: string, name: string): string {
  return `system:serviceaccount:${namespace}:${name}`;
}

export function parseServiceAccountName(
  userName: string,
): { readonly namespace: string; readonly name: string } | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(userName) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export function serviceAccountGroups(namespace: string): string[] {
  return ["system:serviceaccounts", `system:serviceaccounts:${namespace}`];
}
