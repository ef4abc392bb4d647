import { builtIn } from "../../facts/index.ts";
import { isJsonObject } from "../../json.ts";
import type { Draft } from "../../object.ts";
import { ingressClasses, namespaces } from "../../resources.ts";
import type { Namespace } from "../../types/core-v1.ts";
import type * as old from "../../types/extensions-v1beta1.ts";
import type { NetworkPolicy } from "../../types/networking-v1.ts";
import { INGRESS_CLASS_ANNOTATION } from "../../well-known.ts";
import { annotated, readAnnotation } from "../conversion.ts";
import { ingressConversion, networkPolicyConversion } from "../networking.ts";
import { checkedCopy, type Note, type Upgrade } from "./step.ts";

const apiVersion = "networking.k8s.io/v1";
const ISOLATION = "net.beta.kubernetes.io/network-policy";

function repairPort(backend: Draft<old.IngressBackend> | undefined, path: string, note: Note): void {
  if (typeof backend?.servicePort !== "string" || !/^\d{1,5}$/.test(backend.servicePort)) return;
  backend.servicePort = Number(backend.servicePort);
  note(`${path}.servicePort`, "is a number in quotes, which names no port; it is now a number");
}

const ingress: Upgrade = (manifest, note) => {
  const object = checkedCopy<Draft<old.Ingress>>(builtIn(ingressConversion.old).schema, manifest);
  if (object.metadata.annotations?.[INGRESS_CLASS_ANNOTATION] !== undefined && !object.spec?.ingressClassName)
    note(
      "metadata.annotations",
      `${INGRESS_CLASS_ANNOTATION} is kept; spec.ingressClassName replaces it, but must name an IngressClass`,
    );
  repairPort(object.spec?.backend, "spec.backend", note);
  for (const [rule, { http }] of (object.spec?.rules ?? []).entries())
    for (const [index, { path = "", pathType, backend }] of (http?.paths ?? []).entries()) {
      const at = `spec.rules[${rule}].http.paths[${index}]`;
      repairPort(backend, `${at}.backend`, note);
      if (!pathType && /[*?+()[\]{}|^$\\]/.test(path))
        note(`${at}.path`, "is a pattern; it stays ImplementationSpecific, so its meaning is up to the controller");
    }
  return [{ ...(object.spec ? ingressConversion.toToday(object) : object), apiVersion }];
};

const networkPolicy: Upgrade = (manifest, note) => {
  const object = checkedCopy<old.NetworkPolicy>(builtIn(networkPolicyConversion.old).schema, manifest);
  const { ingress: rules = [], egress, policyTypes } = { ...object.spec };
  // Those two fields came after the change of meaning.
  if (!egress && !policyTypes) {
    note(
      "",
      `isolates the pods that it selects; before Kubernetes 1.7 only the namespace annotation ${ISOLATION} did, so without that it starts to block traffic`,
    );
    for (const [index, rule] of rules.entries())
      for (const list of ["from", "ports"] as const)
        if (rule[list]?.length === 0)
          note(
            `spec.ingress[${index}].${list}`,
            "is empty, which once meant nothing and now means everything; to allow nothing, remove the rule",
          );
  }
  return [{ ...networkPolicyConversion.toToday(object), apiVersion }];
};

const namespace: Upgrade = (manifest, note) => {
  if (manifest.metadata?.annotations?.[ISOLATION] === undefined) return [manifest];
  const object = checkedCopy<Namespace>(builtIn(namespaces).schema, manifest);
  const isIsolated = readAnnotation(
    object.metadata,
    ISOLATION,
    (value) => isJsonObject(value) && isJsonObject(value.ingress) && value.ingress.isolation === "DefaultDeny",
  );
  if (!isIsolated) return [manifest];
  note("metadata.annotations", `${ISOLATION} is now ignored; the NetworkPolicy default-deny is added in its place`);
  const policy: NetworkPolicy = {
    apiVersion,
    kind: "NetworkPolicy",
    metadata: { name: "default-deny", namespace: object.metadata.name },
    spec: { podSelector: {}, policyTypes: ["Ingress"] },
  };
  return [{ ...object, metadata: annotated(object.metadata, { [ISOLATION]: undefined }) }, policy];
};

export const networkingUpgrades: Readonly<Record<string, Upgrade>> = {
  "extensions/v1beta1 Ingress": ingress,
  "networking.k8s.io/v1beta1 Ingress": ingress,
  "networking.k8s.io/v1beta1 IngressClass": (manifest) => [
    { ...checkedCopy(builtIn(ingressClasses).schema, manifest), apiVersion },
  ],
  "extensions/v1beta1 NetworkPolicy": networkPolicy,
  "v1 Namespace": namespace,
};
