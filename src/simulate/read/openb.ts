/** The pod and node lists of Alibaba's GPU trace. */
import type { Node } from "../../api/types/core-v1.ts";
import { fleetFromDocuments } from "../../model/fleet.ts";
import { GPU_PRODUCT_LABEL, GPU_RESOURCE } from "../../model/node-kinds.ts";
import {
  checkedDemand,
  checkedJob,
  type Demand,
  describeSkipped,
  RowFault,
  type Skipped,
  Skips,
  type TraceJob,
} from "../trace.ts";
import { runBetween } from "./columns.ts";
import { required, Sheet, type Spelling } from "./sheet.ts";
import { columnKey, requireTable, type Row } from "./table.ts";

const POD_COLUMNS = ["cpu_milli", "memory_mib", "num_gpu", "gpu_milli"];
const MIB = 2 ** 20;

export const isOpenb = (columns: readonly string[]): boolean =>
  POD_COLUMNS.every((name) => columns.includes(columnKey(name)));

function demandReader(sheet: Sheet): (row: Row) => Demand {
  const columns = POD_COLUMNS.map((name) => ({ name, read: sheet.number(name) }));
  const spec = sheet.text("gpu_spec");
  return (row) => {
    sheet.checkWidth(row);
    const [cpu = 0, memory = 0, count = 0, milli = 0] = columns.map(({ name, read }) => required(read(row), name));
    if (!Number.isInteger(count)) throw new RowFault("num_gpu is not a whole number", `${count}`);
    if (milli > 1000 || (count > 0 && milli < 1)) throw new RowFault("gpu_milli is not from 1 to 1000", `${milli}`);
    if (count > 1 && milli < 1000) throw new RowFault("a share of more than one GPU");
    const models = spec(row)
      ?.split("|")
      .map((model) => model.trim());
    return checkedDemand({
      gpus: (count * milli) / 1000,
      cpus: cpu / 1000,
      memoryBytes: memory * MIB,
      pods: 1,
      models,
    });
  };
}

export function openbJobReader(sheet: Sheet): (row: Row) => TraceJob {
  if (!["creation_time", "scheduled_time", "deletion_time"].every((name) => sheet.has(name)))
    throw new Error("this pod list has no creation_time, scheduled_time and deletion_time, so it can only be packed");
  const [demand, id, submit] = [demandReader(sheet), sheet.text("name"), sheet.time("creation_time", 1000)];
  const run = runBetween(sheet.time("scheduled_time", 1000), sheet.time("deletion_time", 1000));
  return (row) =>
    checkedJob({
      ...demand(row),
      id: id(row) ?? `line ${row.line}`,
      submitMs: required(submit(row), "submit time"),
      runMs: run(row) ?? 0,
    });
}

export function readPodList(text: string, spelling: Spelling = {}): { pods: Demand[]; skipped: Skipped[] } {
  const [sheet, skips] = [new Sheet(requireTable(text, POD_COLUMNS), spelling), new Skips()];
  return { pods: skips.gather(sheet.rows, "pods", demandReader(sheet)), skipped: skips.all };
}

/** A node that cannot be read is an error, since every figure depends on the fleet's size. */
export function readNodeList(text: string, spelling: Spelling = {}): Node[] {
  const [sheet, skips] = [new Sheet(requireTable(text, ["cpu_milli", "memory_mib", "gpu"]), spelling), new Skips()];
  const [name, model] = [sheet.text("sn"), sheet.text("model")];
  const columns = ["cpu_milli", "memory_mib", "gpu"].map((column) => ({ column, read: sheet.number(column) }));
  const items = skips.gather(sheet.rows, "nodes", (row) => {
    sheet.checkWidth(row);
    const [cpu, memory, gpus = 0] = columns.map(({ column, read }) => {
      const amount = required(read(row), column);
      if (!Number.isSafeInteger(amount) || amount < 0)
        throw new RowFault(`${column} is not a whole number`, `${amount}`);
      return amount;
    });
    if (gpus > 1024) throw new RowFault("more than 1024 GPUs");
    return {
      metadata: { name: name(row) ?? `line-${row.line}`, labels: { [GPU_PRODUCT_LABEL]: model(row) ?? "" } },
      status: { capacity: { cpu: `${cpu}m`, memory: `${memory}Mi`, [GPU_RESOURCE]: `${gpus}` } },
    };
  });
  if (skips.all.length > 0)
    throw new Error(`every node must be readable; ${skips.all.map(describeSkipped).join("; ")}`);
  return fleetFromDocuments([{ kind: "NodeList", items }], "the node list");
}
