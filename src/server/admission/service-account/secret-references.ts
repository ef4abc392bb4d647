import { CONTAINER_LISTS } from "../../../api/containers.ts";
import { isJsonObject } from "../../../api/json.ts";
import type { PodSpec, ServiceAccount, Volume } from "../../../api/types/core-v1.ts";
import { MOUNTABLE_SECRETS_ANNOTATION } from "../../../api/well-known.ts";

const CONTAINER_WORDS = {
  initContainers: "init container",
  containers: "container",
  ephemeralContainers: "ephemeral container",
};

interface Reference {
  readonly secret: string | undefined;
  /** Says where the pod refers to it. */
  readonly place: string;
}

function* referencesOf(spec: PodSpec): Iterable<Reference> {
  for (const { secret } of spec.volumes ?? [])
    if (secret) yield { secret: secret.secretName, place: "volume with secret.secretName" };
  for (const list of CONTAINER_LISTS) {
    for (const { name, env = [], envFrom = [] } of spec[list] ?? []) {
      const container = `${CONTAINER_WORDS[list]} ${name} with`;
      for (const { name: variable, valueFrom: { secretKeyRef } = {} } of env)
        if (secretKeyRef)
          yield { secret: secretKeyRef.name, place: `${container} envVar ${variable} referencing secret.secretName` };
      for (const { secretRef } of envFrom)
        if (secretRef) yield { secret: secretRef.name, place: `${container} envFrom referencing secret.secretName` };
    }
  }
}

/** An account may confine its pods to the Secrets that it lists. */
export function unlistedSecret(spec: PodSpec, account: ServiceAccount): string | undefined {
  if (!/^(1|t|T|true|True|TRUE)$/.test(account.metadata.annotations?.[MOUNTABLE_SECRETS_ANNOTATION] ?? ""))
    return undefined;
  const because = `is not allowed because service account ${account.metadata.name} does not reference that`;
  for (const { secret, place } of referencesOf(spec))
    if (!account.secrets?.some(({ name }) => name === secret)) return `${place}="${secret}" ${because} secret`;
  for (const [index, { name }] of (spec.imagePullSecrets ?? []).entries())
    if (!account.imagePullSecrets?.some((listed) => listed.name === name))
      return `imagePullSecrets[${index}].name="${name}" ${because} imagePullSecret`;
  return undefined;
}

const sourceUsesSecret = (volume: Volume): boolean =>
  Object.values(volume).some(
    (source) => isJsonObject(source) && Boolean(source.secretRef ?? source.nodePublishSecretRef ?? source.secretName),
  );

/** A mirror pod is made by a node, which must not gain credentials by naming them. */
export function mirrorPodFault(spec: PodSpec): string | undefined {
  if (spec.serviceAccountName) return "a mirror pod may not reference service accounts";
  const projections = spec.volumes?.flatMap(({ projected }) => projected?.sources ?? []) ?? [];
  const usesSecret =
    spec.imagePullSecrets?.length ||
    spec.volumes?.some(sourceUsesSecret) ||
    projections.some(({ secret }) => secret) ||
    [...referencesOf(spec)].length > 0;
  if (usesSecret) return "a mirror pod may not reference secrets";
  return projections.some(({ serviceAccountToken }) => serviceAccountToken)
    ? "a mirror pod may not use ServiceAccountToken volume projections"
    : undefined;
}
