import { reportedStatuses } from "../../api/containers.ts";
import { badRequest } from "../../api/errors.ts";
import type { Load, PodReport } from "../../api/metrics/report.ts";
import { isPodFinished } from "../../api/pod-phase.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { NodeAccess } from "../access.ts";
import { loggedContainer, noPreviousLog } from "../pod-status.ts";
import type { HostPod } from "./host-pod.ts";
import { readLog } from "./log-file.ts";
import type { Meter } from "./meter.ts";
import { streamOf } from "./streams.ts";

/** Answers the server from the pods of this machine, which are by uid. */
export function accessTo(hosted: ReadonlyMap<string, HostPod>, meter: Meter, runtime: Runtime): NodeAccess {
  const { clock } = runtime;
  return {
    connect: (uid, port) =>
      hosted.get(uid)?.ports.connect(port) ?? Promise.reject(new Error("the pod does not run here")),
    async *openStream(pod, streamOptions, input) {
      if (isPodFinished(pod))
        throw badRequest(`cannot exec into a container in a completed pod; current phase is ${pod.status?.phase}`);
      const entrance = await hosted.get(pod.metadata.uid)?.entrance(streamOptions.container);
      if (entrance === undefined) throw badRequest(`container ${streamOptions.container} is not running`);
      yield* streamOf(entrance, streamOptions, input, runtime);
    },
    async usage() {
      const reading = await meter.read();
      return { ...reading.machine, windowMs: reading.windowMs, atMs: clock.nowMs() };
    },
    async podUsage(asked) {
      const { loads, windowMs } = await meter.read();
      const reports = new Map<string, PodReport>();
      for (const { uid } of asked.map((pod) => pod.metadata)) {
        const containers = new Map<string, Load>();
        for (const [name, run] of hosted.get(uid)?.liveRuns() ?? []) {
          const load = loads.get(run);
          if (load) containers.set(name, load);
        }
        if (containers.size > 0) reports.set(uid, { containers, windowMs, atMs: clock.nowMs() });
      }
      return reports;
    },
    async *readLogs(pod, options) {
      const name = loggedContainer(pod, options.container);
      const runs = hosted.get(pod.metadata.uid)?.runsOf(name);
      const waiting = reportedStatuses(pod).find((c) => c.name === name)?.state?.waiting;
      // While a container waits to restart, its latest run is also its previous one.
      const run = options.previous && !(waiting && runs?.current?.outcome) ? runs?.previous : runs?.current;
      if (run) return yield* readLog(run, options);
      if (options.previous) throw noPreviousLog(pod, name);
      const subject = `container "${name}" in pod "${pod.metadata.name}"`;
      if (isPodFinished(pod)) throw badRequest(`${subject} never ran: ${pod.status?.message ?? "the pod ended first"}`);
      throw badRequest(`${subject} is waiting to start: ${waiting?.reason ?? "ContainerCreating"}`);
    },
  };
}
