import { appWrappers } from "../../api/berth/index.ts";
import { ignoreNotFound } from "../../api/errors.ts";
import { jobs, pods } from "../../api/resources.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { printable } from "../terminal.ts";
import { findWorkload, readQueue } from "../workloads.ts";

export function cancel(references: readonly string[], options: ClientOptions): Promise<void> {
  return withSession(options, async (session) => {
    const { cluster, namespace } = session;
    const snapshot = await readQueue(session);
    // Every name is checked before anything is deleted.
    for (const { kind, name, podNames } of references.map((text) => findWorkload(snapshot, text, namespace))) {
      const resource = kind === "Job" ? jobs : kind === "AppWrapper" ? appWrappers : pods;
      const remove = (name: string): Promise<void> =>
        cluster.delete(resource, { namespace, name }, { propagationPolicy: "Background" }).catch(ignoreNotFound);
      await Promise.all((resource === pods ? podNames : [name]).map(remove));
      console.log(printable(`${kind.toLowerCase()}/${name} cancelled`));
    }
  });
}
