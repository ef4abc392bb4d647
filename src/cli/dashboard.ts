import { hasCode } from "../api/errors.ts";
import { ADMINISTRATOR } from "../server/access/users.ts";
import { DEFAULT_SCHEDULER_NAME, SCHEDULER_NAME } from "../api/berth/names.ts";
import { openDashboard, type Viewer } from "../ui/index.ts";
import type { Door } from "../ui/links.ts";
import type { ControlPlane } from "./control-plane.ts";
import { Failure } from "./exit-codes.ts";

export function openPage(viewer: Viewer, port: number, flag: string): Promise<Door> {
  return openDashboard(viewer, port).catch((error: unknown) => {
    if (!hasCode(error, "EADDRINUSE")) throw error;
    throw new Failure("refused", `port ${port} is taken; choose another with ${flag} (0 takes any free one)`);
  });
}

/** Its links go to whoever runs the server, who is its administrator. */
export function openOwnPage({ runtime, server }: ControlPlane, title: string, port = 0): Promise<Door> {
  const cluster = server.context.clusterAs(ADMINISTRATOR);
  const schedulerNames = [SCHEDULER_NAME, DEFAULT_SCHEDULER_NAME];
  const viewer = {
    ...runtime,
    cluster,
    title,
    namespace: "default",
    schedulerNames,
    sharedInformers: runtime.informers,
  };
  return openPage(viewer, port, "--ui-port");
}
