import { historyOf } from "../../simulate/history.ts";
import { traceCsv } from "../../simulate/report/csv.ts";
import { describeSkipped } from "../../simulate/trace.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { printableLines, say } from "../terminal.ts";
import { readQueue } from "../workloads.ts";

export function exportUsage(options: ClientOptions): Promise<void> {
  return withSession(options, async (session) => {
    const snapshot = await readQueue({ ...session, namespace: undefined });
    const { jobs, skipped } = historyOf(snapshot.items, [...snapshot.jobs]);
    process.stdout.write(printableLines(traceCsv(jobs)));
    for (const each of skipped) say(describeSkipped(each));
  });
}
