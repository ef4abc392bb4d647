/** The objects that the server keeps in step with its Services and its settings. */
import { ignoreNotFound } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { parseKey } from "../../api/object.ts";
import { ipAddresses, serviceCIDRs, services } from "../../api/resources.ts";
import { hasLabels } from "../../api/selector.ts";
import { formatTime } from "../../api/time.ts";
import type { ServerContext } from "../extension.ts";
import { type ClusterIps, MIRROR_LABELS } from "./cluster-ips.ts";

export const API_SERVICE = { namespace: "default", name: "kubernetes" };

export async function ensureApiService(
  { state, clusterAs }: ServerContext,
  { apiAddress }: ClusterIps,
  targetPort: number,
): Promise<void> {
  if (state.get(services, API_SERVICE)) return;
  await clusterAs().create(services, {
    metadata: { ...API_SERVICE, labels: { component: "apiserver", provider: "kubernetes" } },
    spec: { clusterIP: apiAddress, ports: [{ name: "https", port: 443, targetPort }] },
  });
}

export async function ensureDefaultRange(
  { state, clock, clusterAs, kubeVersion }: ServerContext,
  { ranges }: ClusterIps,
): Promise<void> {
  if (kubeVersion === "1.30") return;
  const metadata = { name: "kubernetes" };
  const stored = state.get(serviceCIDRs, metadata);
  if (jsonEqual(stored?.spec?.cidrs, ranges)) return;
  if (stored) await clusterAs().delete(serviceCIDRs, metadata);
  // Somebody's finalizer holds the range of an earlier start.
  if (state.get(serviceCIDRs, metadata)) return;
  const ready = {
    type: "Ready",
    status: "True",
    lastTransitionTime: formatTime(clock.nowMs()),
    reason: "",
    message: "Kubernetes default Service CIDR is ready",
  };
  await clusterAs().create(serviceCIDRs, { metadata, spec: { cidrs: ranges }, status: { conditions: [ready] } });
}

/** Makes the IPAddress of this name say which Service, if any, holds the address. */
export async function mirrorAddress(context: ServerContext, ips: ClusterIps, name: string): Promise<void> {
  const { state, clusterAs, kubeVersion } = context;
  if (kubeVersion === "1.30") return;
  const holder = ips.holders.of(name);
  const parentRef = holder === undefined ? undefined : { resource: services.plural, ...parseKey(holder) };
  const stored = state.get(ipAddresses, { name });
  if (stored) {
    const { labels, deletionTimestamp } = stored.metadata;
    if (deletionTimestamp || !hasLabels(labels, MIRROR_LABELS) || jsonEqual(stored.spec.parentRef, parentRef)) return;
    await clusterAs().delete(ipAddresses, { name }).catch(ignoreNotFound);
    return mirrorAddress(context, ips, name);
  }
  if (!parentRef) return;
  const labels = { ...MIRROR_LABELS, "ipaddress.kubernetes.io/ip-family": name.includes(":") ? "IPv6" : "IPv4" };
  await clusterAs().create(ipAddresses, { metadata: { name, labels }, spec: { parentRef } });
}
