import { ignoreNotFound } from "../api/errors.ts";
import { jsonEqual } from "../api/json.ts";
import { keyOf, type Stored } from "../api/object.ts";
import { secrets, serviceAccounts } from "../api/resources.ts";
import type { Secret } from "../api/types/core-v1.ts";
import { ACCOUNT_NAME_ANNOTATION, TOKEN_SECRET_TYPE } from "../api/well-known.ts";
import type { Runtime } from "../client/runtime.ts";
import type { ControllerOptions } from "./options.ts";
import { reconcileEach } from "./shared/controller.ts";
import { keyBeside } from "./shared/indexes.ts";
import { deleteObject } from "./shared/writes.ts";

const ACCOUNT_UID = "kubernetes.io/service-account.uid";

function byAccount(secret: Secret): string | undefined {
  if (secret.type !== TOKEN_SECRET_TYPE) return undefined;
  return keyBeside(secret, secret.metadata.annotations?.[ACCOUNT_NAME_ANNOTATION] ?? "");
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** Fills in Secrets that ask for a service account's token, and deletes them with the account. */
export function startTokenController(runtime: Runtime, { rootCa, signSecretToken }: ControllerOptions = {}): void {
  if (signSecretToken === undefined) return;
  const { cluster, informers } = runtime;
  const accounts = informers.of(serviceAccounts);

  const reconcile = async (secret: Stored<Secret>): Promise<void> => {
    const { namespace = "", annotations = {} } = secret.metadata;
    // The mirror of accounts may be told of a commit later than that of Secrets.
    const account =
      accounts.get(byAccount(secret) ?? "") ??
      (await cluster
        .get(serviceAccounts, { namespace, name: annotations[ACCOUNT_NAME_ANNOTATION] ?? "" })
        .catch(ignoreNotFound));
    if (account === undefined || (annotations[ACCOUNT_UID] || account.metadata.uid) !== account.metadata.uid)
      return deleteObject(runtime, secrets, secret);
    const data = {
      ...secret.data,
      ...(rootCa !== undefined && { "ca.crt": base64(rootCa) }),
      namespace: secret.data?.namespace || base64(namespace),
      token: secret.data?.token || base64(await signSecretToken(account, secret)),
    };
    if (jsonEqual(data, secret.data)) return;
    const metadata = { ...secret.metadata, annotations: { ...annotations, [ACCOUNT_UID]: account.metadata.uid } };
    await cluster.update(secrets, { ...secret, metadata, data });
  };

  const queue = reconcileEach(runtime, {
    name: "token",
    resource: secrets,
    reads: [serviceAccounts],
    concerns: (secret) => byAccount(secret) !== undefined,
    reconcile,
  });
  accounts.subscribe((account, old) => {
    if (account !== undefined || old === undefined) return;
    for (const key of informers.of(secrets).index(byAccount).get(keyOf(old.metadata)).keys()) queue.add(key);
  });
}
