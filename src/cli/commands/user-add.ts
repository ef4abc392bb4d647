import { readFileSync } from "node:fs";
import {
  ACCOUNTS_ANNOTATION,
  HOST_KEY,
  HOST_USER_ROLE,
  MACHINE_VIEWER_ROLE,
  QUEUE_VIEWER_ROLE,
} from "../../api/berth/names.ts";
import { ignoreAlreadyExists, ignoreNotFound } from "../../api/errors.ts";
import {
  certificateSigningRequests,
  clusterRoleBindings,
  clusterRoles,
  namespaces,
  nodes,
  roleBindings,
} from "../../api/resources.ts";
import { dnsLabel } from "../../api/validation/names.ts";
import type { RoleBinding } from "../../api/types/rbac-v1.ts";
import type { Cluster } from "../../client/cluster.ts";
import { certificateKubeconfig, currentContext } from "../../client/kubeconfig.ts";
import { type AccountPolicy, accountNameFor } from "../../model/accounts.ts";
import { createSigningRequest, type KeyPair } from "../../server/access/certificates.ts";
import { CLIENT_SIGNER } from "../../server/access/users.ts";
import { writePrivateFile } from "../../store/private-file.ts";
import { Failure } from "../exit-codes.ts";
import { withSession, type ClientOptions } from "../session.ts";
import { printableJson, say } from "../terminal.ts";

interface UserOptions extends ClientOptions {
  readonly role?: string;
  readonly host?: boolean;
  readonly group?: readonly string[];
  readonly days: number;
  readonly output?: string;
}

const SIGNING_TIMEOUT_MS = 15_000;
const RBAC = "rbac.authorization.k8s.io";

export async function addUser(name: string, options: UserOptions): Promise<void> {
  if (!/^[^\p{C}/%]{1,64}$/u.test(name) || name.startsWith("system:")) {
    throw new Failure(
      "usage",
      "a user's name has 1 to 64 printable characters, without / or %, and does not start with system:",
    );
  }
  const roles = [options.role ?? (options.host && "edit"), options.host && HOST_USER_ROLE].filter(
    (role) => typeof role === "string",
  );
  // Those who share a namespace share its Secrets, so by default nobody does.
  const namespace = options.namespace ?? (roles.length > 0 ? name : undefined);
  if (namespace !== undefined && !dnsLabel.test(namespace))
    throw new Failure("usage", `${JSON.stringify(namespace)} cannot name a namespace; choose one with --namespace`);

  await withSession(options, async ({ cluster, config }) => {
    for (const role of roles) await cluster.get(clusterRoles, { name: role });
    const keyPair = await obtainCertificate(cluster, name, options);
    const { "certificate-authority": caPath, ...server } = currentContext(config).cluster;
    if (caPath) server["certificate-authority-data"] ??= readFileSync(caPath).toString("base64");
    const text = `${printableJson(certificateKubeconfig(server, name, keyPair, namespace))}\n`;
    if (options.output === undefined) process.stdout.write(text);
    else writePrivateFile(options.output, text);

    if (namespace === undefined || roles.length === 0)
      return say(`${name} has no rights yet; give some with --role edit, and --host to run commands`);
    await grant(cluster, name, namespace, roles);
    say(
      `${name} has ${roles.join(" and ")} in namespace ${namespace}; to withdraw that, delete the RoleBindings and ClusterRoleBindings berth:${name}:*`,
    );
    if (options.host) await describeAccounts(cluster, name, options.group ?? []);
  });
}

/** The permission lets their work in, and each machine then decides as whom it runs. */
async function describeAccounts(cluster: Cluster, name: string, groups: readonly string[]): Promise<void> {
  for (const { metadata } of (await cluster.list(nodes, { labelSelector: HOST_KEY })).items) {
    const policy = metadata.annotations?.[ACCOUNTS_ANNOTATION];
    if (policy === undefined) continue;
    const choice = accountNameFor({ name, groups }, JSON.parse(policy) as AccountPolicy);
    const on = `on ${metadata.name}, their jobs`;
    if (choice.kind === "own") say(`${on} run under the node's own account`);
    else if (choice.kind === "none") say(`${on} will be refused: ${choice.why}`);
    else if (choice.isMapped) say(`${on} run as ${choice.name}`);
    else
      say(
        `${on} run as the account ${name}, which must exist there; to choose another, start it with --run-as ${name}=ACCOUNT`,
      );
  }
}

/** The key is made here and never reaches the server. */
async function obtainCertificate(cluster: Cluster, name: string, { group, days }: UserOptions): Promise<KeyPair> {
  const { request, key } = await createSigningRequest({ commonName: name, organizations: group });
  const created = await cluster.create(certificateSigningRequests, {
    metadata: { generateName: "berth-user-" },
    spec: {
      request: btoa(request),
      signerName: CLIENT_SIGNER,
      usages: ["client auth"],
      expirationSeconds: days * 86_400,
    },
  });
  try {
    const status = { conditions: [{ type: "Approved", status: "True", reason: "BerthUserAdd" }] };
    const { metadata } = await cluster.update(
      certificateSigningRequests,
      { ...created, status },
      { subresource: "approval" },
    );
    const signed = new AbortController();
    const timeout = setTimeout(() => signed.abort(), SIGNING_TIMEOUT_MS);
    let certificate: string | undefined;
    const selection = {
      fieldSelector: `metadata.name=${metadata.name}`,
      resourceVersion: metadata.resourceVersion,
      signal: signed.signal,
    };
    await cluster
      .watch(certificateSigningRequests, selection, ({ object }) => {
        certificate ??= object.status?.certificate;
        if (certificate) signed.abort();
      })
      .finally(() => clearTimeout(timeout));
    if (!certificate)
      throw new Error("the cluster did not sign the certificate; its csrsigning controller must be running");
    return { cert: atob(certificate), key };
  } finally {
    await cluster.delete(certificateSigningRequests, created.metadata).catch(ignoreNotFound);
  }
}

async function grant(cluster: Cluster, user: string, namespace: string, roles: readonly string[]): Promise<void> {
  await cluster.create(namespaces, { metadata: { name: namespace } }).catch(ignoreAlreadyExists);
  const bindingTo = (role: string): Pick<RoleBinding, "metadata" | "roleRef" | "subjects"> => ({
    metadata: { name: `berth:${user}:${role}` },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
    subjects: [{ apiGroup: RBAC, kind: "User", name: user }],
  });
  for (const binding of roles.map(bindingTo))
    await cluster
      .create(roleBindings, { ...binding, metadata: { ...binding.metadata, namespace } })
      .catch(ignoreAlreadyExists);
  for (const role of [QUEUE_VIEWER_ROLE, ...(roles.includes(HOST_USER_ROLE) ? [MACHINE_VIEWER_ROLE] : [])])
    await cluster.create(clusterRoleBindings, bindingTo(role)).catch(ignoreAlreadyExists);
}
