import type { Draft } from "../../../object.ts";
import type { Volume } from "../../../types/core-v1.ts";
import { ROOT_CA_CONFIG_MAP } from "../../../well-known.ts";

export const TOKEN_VOLUME_PREFIX = "kube-api-access-";

/**
 * The service-account token of a pod. Kubernetes draws five letters of its name anew. With one
 * name for all, pods share this object, and validation can pass it unread.
 */
export const TOKEN_VOLUME: Draft<Volume> = {
  name: `${TOKEN_VOLUME_PREFIX}berth`,
  projected: {
    sources: [
      { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
      { configMap: { name: ROOT_CA_CONFIG_MAP, items: [{ key: "ca.crt", path: "ca.crt" }] } },
      {
        downwardAPI: {
          items: [{ path: "namespace", fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" } }],
        },
      },
    ],
    defaultMode: 0o644,
  },
};
