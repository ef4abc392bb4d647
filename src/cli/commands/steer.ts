import { type Order, refusalOf, steer } from "../../dispatch/steering.ts";
import type { QueueItem } from "../../model/queue-rows.ts";
import { Failure } from "../exit-codes.ts";
import { findWorkload, readAround, tasksOf } from "../named-workload.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { priorityClassFor } from "../submit/priority.ts";
import { printable } from "../terminal.ts";
import { readQueue } from "../workloads.ts";

const DONE = { cancel: "cancelled", hold: "held", release: "released", priority: "has a new priority" };

/** `berth cancel`, `hold`, `release` and `priority`. */
export function steerJobs(references: readonly string[], order: Order, options: ClientOptions): Promise<void> {
  return withSession(options, async (session) => {
    const { cluster } = session;
    const [first = "", ...others] = references;
    const snapshot = await (others.length === 0 ? readAround(session, first) : readQueue(session));
    // Every name is checked before anything is changed.
    const named: QueueItem[] = [];
    for (const text of references) {
      const tasks = tasksOf(snapshot, text);
      // An order for an array is for those of its tasks that can take it.
      const able = tasks.filter((task) => !refusalOf(task, order));
      if (tasks.length === 0) named.push(await findWorkload(session, snapshot, text));
      else named.push(...(able.length > 0 ? able : tasks));
    }
    const targets = [...new Set(named)];
    const refusal = targets.map((target) => refusalOf(target, order)).find(Boolean);
    if (refusal) throw new Failure("refused", refusal);
    const given =
      order.verb === "priority" ? { ...order, className: await priorityClassFor(cluster, order.className) } : order;
    for (const target of targets) {
      await steer(cluster, target, given);
      console.log(printable(`${target.row.kind.toLowerCase()}/${target.row.name} ${DONE[order.verb]}`));
    }
  });
}
