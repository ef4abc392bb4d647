/** The dashboard's port. All else is loaded when it is first asked for. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { lazy } from "../api/lazy.ts";
import { LOOPBACK } from "../api/network/address.ts";
import type { Runtime } from "../client/runtime.ts";
import { type Door, newSecret } from "./links.ts";

/** Its `cluster` has the rights of whoever is given a link, and the page has no others. */
export interface Viewer extends Pick<Runtime, "cluster" | "clock" | "signal" | "reportError"> {
  /** What the page calls the cluster. */
  readonly title: string;
  /** Shown alone if `isNarrow`, or if the viewer may not list all. */
  readonly namespace: string;
  readonly isNarrow?: boolean;
  /** Of the process, for a viewer who may list all that they hold. */
  readonly sharedInformers?: Runtime["informers"];
  readonly schedulerNames: readonly string[];
}

/** Serves until the viewer's signal aborts. */
export async function openDashboard(viewer: Viewer, port: number): Promise<Door> {
  const { signal, reportError } = viewer;
  const linkKey = newSecret();
  const handler = lazy(async () => (await import("./routes.ts")).handlerFor(viewer, linkKey));
  const server = createServer((request, response) => {
    handler()
      .then((handle) => handle(request, response))
      .catch((error: unknown) => {
        reportError("serving the dashboard", error);
        response.destroy();
      });
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  await once(server.listen({ host: LOOPBACK, port, signal }), "listening");
  return { url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`, linkKey };
}
