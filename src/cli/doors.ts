/** Where `berth up` listens, besides the API on loopback. */
import { hasCode, messageOf } from "../api/errors.ts";
import { hostAndPort, LOOPBACK } from "../api/network/address.ts";
import { addressesBehind } from "../server/http/addresses.ts";
import type { ControlPlane } from "./control-plane.ts";
import { type Endpoint, ownEndpoint, ownIp } from "./typed-flags.ts";

export interface DoorFlags {
  readonly bindAddress?: readonly string[];
  readonly ingressAddress?: readonly string[];
  readonly metricsBindAddress?: readonly string[];
}

interface Doors {
  readonly bindAddress: string;
  readonly ingress: Endpoint | undefined;
  readonly metrics: Endpoint | undefined;
}

export async function doorsOf(flags: DoorFlags): Promise<Doors> {
  return {
    bindAddress: (await ownIp("--bind-address", flags.bindAddress)) ?? LOOPBACK,
    ingress: await ownEndpoint("--ingress-address", flags.ingressAddress, 80),
    metrics: await ownEndpoint("--metrics-bind-address", flags.metricsBindAddress, 10_249),
  };
}

function blame(flagName: string, { ip, port }: Endpoint): (error: unknown) => never {
  return (error) => {
    const cause = hasCode(error, "EADDRINUSE") ? "the port is taken" : messageOf(error);
    throw new Error(`${flagName}: cannot listen on ${hostAndPort(ip, port)}: ${cause}`, { cause: error });
  };
}

/** Each resolves to its URL. */
export async function openIngress(
  { runtime, machines }: ControlPlane,
  endpoint: Endpoint,
  { nodeIp, patienceMs }: { readonly nodeIp?: string; readonly patienceMs?: number } = {},
): Promise<string> {
  const { startIngress } = await import("../controllers/ingress/index.ts");
  const [publicIp = LOOPBACK] = addressesBehind(endpoint.ip, nodeIp);
  const port = await startIngress(runtime, {
    ...endpoint,
    publicIp,
    patienceMs,
    dialerOf({ metadata, spec }) {
      const machine = machines.find(spec.nodeName);
      return machine && ((target) => machine.connect(metadata.uid, target));
    },
  }).catch(blame("--ingress-address", endpoint));
  return `http://${hostAndPort(publicIp, port)}`;
}

export async function openMetrics({ runtime, scrapeMetrics }: ControlPlane, endpoint: Endpoint): Promise<string> {
  const { serveMetrics } = await import("./metrics-port.ts");
  const port = await serveMetrics(endpoint, scrapeMetrics, runtime.signal).catch(
    blame("--metrics-bind-address", endpoint),
  );
  return `http://${hostAndPort(endpoint.ip, port)}/metrics`;
}
