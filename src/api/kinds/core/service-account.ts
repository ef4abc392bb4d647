import { builtIn } from "../../facts/index.ts";
import { defineKind } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { serviceAccounts } from "../../resources.ts";
import type { ServiceAccount } from "../../types/core-v1.ts";
import { MOUNTABLE_SECRETS_ANNOTATION } from "../../well-known.ts";
import { ageColumn, nameColumn } from "./columns.ts";

function keepSecretNamesOnly(account: Draft<ServiceAccount>): void {
  account.secrets &&= account.secrets.map(({ name }) => (name ? { name } : {}));
}

export const serviceAccountKind = defineKind<ServiceAccount>({
  ...builtIn(serviceAccounts),
  prepareCreate: keepSecretNamesOnly,
  prepareUpdate: keepSecretNamesOnly,
  warnings: ({ metadata }, old) =>
    metadata.annotations?.[MOUNTABLE_SECRETS_ANNOTATION] !== undefined &&
    old?.metadata.annotations?.[MOUNTABLE_SECRETS_ANNOTATION] === undefined
      ? [
          `metadata.annotations[${MOUNTABLE_SECRETS_ANNOTATION}]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets`,
        ]
      : [],
  returnsDeletedObject: true,
  columns: [nameColumn, { name: "Secrets", value: ({ secrets }) => secrets?.length ?? 0 }, ageColumn],
});
