import { isForbidden } from "../../api/errors.ts";
import { counted } from "../../api/wording.ts";
import { machinesFrom } from "../../dispatch/listing.ts";
import { reservedNodesIn } from "../../dispatch/queue/places.ts";
import { formatAmount } from "../../model/amounts.ts";
import { type Gauge, gpuTotalsOf, type NodeRow, nodeRows } from "../../model/node-rows.ts";
import { Failure } from "../exit-codes.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { coloured, formatTable, printableJson } from "../terminal.ts";
import { readQueue, sourceIn } from "../workloads.ts";

interface NodesOptions extends ClientOptions {
  readonly output: "table" | "json";
}

const HEADER = ["NAME", "STATE", "MODEL", "GPUS", "CPU", "MEMORY", "PODS", "QUEUES", "FREE GPUS"];

const gaugeText = (resource: string, { used, total }: Gauge): string =>
  `${formatAmount(resource, used)}/${formatAmount(resource, total)}`;

function cellsOf(row: NodeRow): string[] {
  const { name, state, model, cpu, memory, pods, gpus, vacancy, reason } = row;
  const { used, total } = gpuTotalsOf([row]);
  const queues = [...new Set(gpus.flat().flatMap(({ job }) => job?.queue ?? []))].join(",");
  const free = used < total ? `${total - used} ${vacancy}${reason && `: ${reason}`}` : "";
  return [
    name,
    state,
    model,
    `${used}/${total}`,
    gaugeText("cpu", cpu),
    gaugeText("memory", memory),
    `${pods}`,
    queues,
    free,
  ];
}

function explain(error: unknown): never {
  if (!isForbidden(error)) throw error;
  const advice = "`berth queue` shows your own jobs, and `berth usage` the GPUs that each queue holds";
  throw new Failure(
    "forbidden",
    `this takes the right to list nodes, and the jobs and pods of every namespace; ${advice}`,
  );
}

export function nodes(options: NodesOptions): Promise<void> {
  return withSession(options, async (session) => {
    const scope = { ...session, namespace: undefined };
    const [snapshot, machines] = await Promise.all([readQueue(scope), machinesFrom(sourceIn(scope))]).catch(explain);
    const rows = nodeRows({ ...snapshot, ...machines, reservedNodes: reservedNodesIn(snapshot.reports) });
    if (options.output === "json") return console.log(printableJson(rows));
    if (rows.length === 0)
      return console.log("There are no nodes. `berth up --simulate 2xa100-8` adds simulated ones.");
    const lines = formatTable([HEADER, ...rows.map(cellsOf)]);
    console.log(
      lines.map((line, i) => (i > 0 && rows[i - 1]?.state !== "Ready" ? coloured("red", line) : line)).join("\n"),
    );
    const { total, used, idle, reserved, stranded } = gpuTotalsOf(rows);
    if (total > 0)
      console.log(
        `\n${counted(total, "GPU")}: ${used} in use, ${idle} idle, ${reserved} reserved, ${stranded} stranded`,
      );
  });
}
