import { isAlreadyExists, refuseFaults } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { jsonEqual } from "../../api/json.ts";
import { addressing } from "../../api/kinds/core/service/validation.ts";
import { type Draft, keyOf } from "../../api/object.ts";
import { ipAddresses, services } from "../../api/resources.ts";
import type { Service, ServiceSpec } from "../../api/types/core-v1.ts";
import type { AdmissionPlugin, Attempt, Extension } from "../extension.ts";
import { addressesHeldBy, ClusterIps } from "./cluster-ips.ts";
import { defaultFamilyPolicy, settleFamilies } from "./ip-families.ts";
import { type NodePortRange, NodePorts } from "./node-ports.ts";
import { API_SERVICE, ensureApiService, ensureDefaultRange, mirrorAddress } from "./system-objects.ts";

export interface ServiceOptions {
  /** One CIDR, or one of each IP family with a comma between and the primary first. */
  readonly serviceIpRange?: string;
  readonly nodePortRange?: NodePortRange;
  /** The target port of the `kubernetes` Service. */
  readonly apiPort?: number;
}

/** Keeps the addresses that an update leaves out, and has `clusterIPs` follow a client that knows only `clusterIP`. */
function inheritAddresses(spec: Draft<ServiceSpec>, old: ServiceSpec | undefined): void {
  spec.clusterIP ??= old?.clusterIP;
  spec.clusterIPs ??= old?.clusterIPs?.slice();
  if (spec.clusterIP && spec.clusterIP !== old?.clusterIP && jsonEqual(spec.clusterIPs, old?.clusterIPs))
    spec.clusterIPs = [spec.clusterIP];
}

/** Completes and checks what a spec says of its addresses, before any is handed out. `families` are the cluster's. */
export function settleAddresses(
  spec: Draft<ServiceSpec>,
  old: ServiceSpec | undefined,
  families: readonly string[],
  at: FieldPath,
): void {
  // Validation refuses an address here, by its place in `clusterIPs`.
  if (spec.type === "ExternalName") return inheritAddresses(spec, undefined);
  inheritAddresses(spec, old);
  defaultFamilyPolicy(spec, old);
  addressing(spec, at);
  if (at.faults.length === 0) settleFamilies(spec, old, families, at);
}

/** Runs the steps in order, and refuses the write after the first that finds a fault. */
function refuseOnFault({ metadata }: Service, ...steps: ((at: FieldPath) => void)[]): void {
  const at = FieldPath.root().child("spec");
  for (const step of steps) {
    step(at);
    refuseFaults(services, metadata.name ?? "", at.faults);
  }
}

/**
 * Hands out cluster IPs and node ports. What is taken is derived from the stored Services alone, so a refused
 * write, a dry run or a crash leaks nothing.
 */
export function serviceAllocation({
  serviceIpRange = "10.96.0.0/16",
  nodePortRange = { first: 30_000, last: 32_767 },
  apiPort = 6443,
}: ServiceOptions = {}): Extension {
  return (context) => {
    const { state, signal, reportError } = context;
    const ips = new ClusterIps(serviceIpRange, state);
    const ports = new NodePorts(nodePortRange);
    let isStarted = false;

    /** An observer may not write. What fails here, because a webhook refuses it, is made good at the next start. */
    function soon(repair: () => Promise<void>): void {
      if (isStarted)
        void Promise.resolve()
          .then(() => (signal.aborted ? undefined : repair()))
          .catch((error: unknown) => {
            // Two repairs of one object may race.
            if (!signal.aborted && !isAlreadyExists(error))
              reportError("keeping the IPAddresses and the kubernetes Service in step", error);
          });
    }

    state.observe(services, (service, old) => {
      const key = keyOf((service ?? old)?.metadata ?? API_SERVICE);
      const [before, now] = [addressesHeldBy(old?.spec), addressesHeldBy(service?.spec)];
      ips.holders.replace(key, before, now);
      ports.record(key, service?.spec, old?.spec);
      if (!jsonEqual(before, now))
        for (const name of [...before, ...now]) soon(() => mirrorAddress(context, ips, name));
      if (!service && key === keyOf(API_SERVICE)) soon(() => ensureApiService(context, ips, apiPort));
    });

    function guard({ object, old }: Attempt<Service>): void {
      const spec = object?.spec;
      if (!object || !spec || spec === old?.spec) return;
      refuseOnFault(
        object,
        (at) => ips.check(spec, old?.spec, at),
        (at) => ports.check(old && keyOf(old.metadata), spec, at),
      );
    }

    function assign(attempt: Attempt<Service>): void {
      const { object } = attempt;
      const [spec, old] = [object?.spec, attempt.old?.spec];
      if (!object || !spec || spec === old) return;
      refuseOnFault(object, (at) => settleAddresses(spec, old, ips.families, at));
      if (spec.type === "ExternalName") return;
      ips.assign(spec);
      ports.assign(spec, old);
      guard(attempt);
    }

    const plugin: AdmissionPlugin<Service> = { resources: [services], assign, guard };
    return {
      admission: [plugin],
      async start() {
        const mirrored = [...state.list(ipAddresses)].map(({ metadata }) => metadata.name);
        const names = new Set([...mirrored, ...[...state.list(services)].flatMap(({ spec }) => addressesHeldBy(spec))]);
        isStarted = true;
        for (const name of names) soon(() => mirrorAddress(context, ips, name));
        await Promise.all([ensureDefaultRange(context, ips), ensureApiService(context, ips, apiPort)]);
      },
    };
  };
}
