import type { Amounts } from "../../model/amounts.ts";
import { type AccountModel, QUEUE_TREE } from "../../model/quota.ts";
import { addTo } from "../maps.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import { Meter, type Reading } from "./meter.ts";

/** What a queue has used. It is stored so that fair share survives a restart. */
export interface Usage {
  /** With the queues below it. */
  readonly total: Reading;
  readonly users: ReadonlyMap<string, Reading>;
}

/** An account and those below it. */
export interface Statement {
  readonly model: AccountModel;
  readonly exists: boolean;
  /** Names, from the root down. */
  readonly path: readonly string[];
  readonly fault: string | undefined;
  readonly held: Amounts;
  readonly gpus: number;
  readonly admitted: number;
  readonly waiting: number;
  readonly usage: Usage;
  /** GPUs that each user holds now. */
  readonly userGpus: ReadonlyMap<string, number>;
}

/** Reads the forest's figures out, and puts stored usage back. */
export class Books {
  private readonly scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  statements(): Statement[] {
    const { forest, tenancy, entries } = this.scheduler;
    const waiting = new Map<unknown, number>();
    for (const { billing, request } of entries.values())
      if (!request.isExtra) for (const account of billing.accounts) addTo(waiting, account, 1);
    for (const { standing } of this.scheduler.obstacles.keys())
      for (const account of forest.find(QUEUE_TREE, standing.queue)?.path ?? []) addTo(waiting, account, 1);
    return Array.from(forest.accounts(), (account) => {
      const { model, exists, fault, admitted, meter, users } = account;
      const readings = new Map([...users].map(([user, own]) => [user, own.read(tenancy.nowMs)]));
      return {
        model,
        exists,
        path: account.path.map((each) => each.model.name),
        fault,
        held: new Map([...account.held].filter(([, amount]) => amount > 0)),
        gpus: meter.gpus,
        admitted,
        waiting: waiting.get(account) ?? 0,
        usage: { total: meter.read(tenancy.nowMs), users: readings },
        userGpus: new Map([...users].map(([user, { gpus }]) => [user, gpus])),
      };
    });
  }

  /** Call it once running work is restored: that work counts as having run since the usage was read. */
  resume(queue: string, { total, users }: Usage): void {
    const account = this.scheduler.forest.open(QUEUE_TREE, queue);
    account.meter.resume(total);
    for (const [user, reading] of users) {
      const meter = account.users.get(user) ?? new Meter();
      account.users.set(user, meter);
      meter.resume(reading);
    }
    this.scheduler.tenancy.charged.add(account);
  }
}
