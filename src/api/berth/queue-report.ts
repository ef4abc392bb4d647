import type { Resource } from "../resource.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import { AGE_COLUMN, count, definitionOf, flag, float, list, object, text, time } from "./schema.ts";

/**
 * Written by Berth for each queue that has been used, and named after it: who waits where, and the usage that fair
 * share rests on. One write serves a whole queue, and the queue `default` needs no Queue for it.
 */
export interface QueueReport {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  /** When the figures were read. */
  readonly time: string;
  readonly parent?: string | undefined;
  readonly admitted: number;
  readonly waiting: number;
  /** With the queues below it. */
  readonly usage: ReportedUsage;
  readonly budgetGpuHours?: number | undefined;
  readonly periodGpuHours?: number | undefined;
  readonly periodStart?: string | undefined;
  readonly users?: readonly (ReportedUsage & { readonly name: string })[] | undefined;
  readonly places?: readonly ReportedPlace[] | undefined;
}

export interface ReportedUsage {
  /** Held now. */
  readonly gpus: number;
  readonly gpuHours: number;
  /** What fair share counts. */
  readonly recentHours: number;
}

/** Anyone may read a report, so it names workloads only by a digest that those who can see them can work out. */
export interface Ticket {
  readonly ticket: string;
  readonly queue: string;
}

export interface ReportedPlace {
  readonly ticket: string;
  readonly position: number;
  readonly start?: string | undefined;
  readonly reserved?: boolean | undefined;
  readonly nodes?: readonly string[] | undefined;
  readonly behind?: readonly Ticket[] | undefined;
}

export const queueReports: Resource<QueueReport> = {
  group: "berth.dev",
  version: "v1alpha1",
  kind: "QueueReport",
  plural: "queuereports",
  namespaced: false,
};

const usage = {
  gpus: count("GPUs held now."),
  gpuHours: float("GPU-hours in all."),
  recentHours: float(
    "What fair share counts: GPU-hours, halved each week, with 32 cores as one GPU for work that has none.",
  ),
};
const ticket = text("A digest of the workload's uid.");
const USAGE_FIELDS = Object.keys(usage);

export const queueReportCrd = definitionOf(
  queueReports,
  [
    { name: "Admitted", type: "integer", jsonPath: ".admitted" },
    { name: "Waiting", type: "integer", jsonPath: ".waiting" },
    { name: "GPUs", type: "integer", jsonPath: ".usage.gpus" },
    { name: "GPU-hours", type: "number", jsonPath: ".usage.gpuHours" },
    AGE_COLUMN,
  ],
  object(
    "What Berth has to say of one queue. The commands queue, why and usage read it.",
    {
      time: time("When the figures were read."),
      parent: text("The queue above it."),
      admitted: count("Workloads that hold room."),
      waiting: count("Workloads that wait."),
      usage: object("What it and the queues below it have used.", usage, USAGE_FIELDS),
      budgetGpuHours: float("Its budget for each period."),
      periodGpuHours: float("GPU-hours spent in the current period."),
      periodStart: time("When that period began."),
      users: list(
        "Usage by user.",
        object("One user.", { name: text("Empty if unknown."), ...usage }, ["name", ...USAGE_FIELDS]),
      ),
      places: list(
        "The first of those that wait.",
        object(
          "One workload.",
          {
            ticket,
            position: count("From 1, over all queues."),
            start: time("When it is expected to start."),
            reserved: flag("It holds the reservation."),
            nodes: list("The nodes on which room is kept for it.", text("A node's name.")),
            behind: list(
              "Whom it is behind.",
              object("A workload.", { ticket, queue: text("Its queue.") }, ["ticket", "queue"]),
            ),
          },
          ["ticket", "position"],
        ),
      ),
    },
    ["time", "admitted", "waiting", "usage"],
  ),
);
