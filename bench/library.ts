// The three timings that users of the library feel. Each is taken in fresh processes, from the built package.
import { execFileSync } from "node:child_process";
import { range, round } from "./fixtures.ts";

const RUNS = 7;

interface Timing {
  readonly name: string;
  readonly targetMs?: number;
  readonly before?: string;
  readonly timed: string;
  /** Throws if the work was not done, and lets the process end. */
  readonly after?: string;
}

/** Each minute a Job that succeeds, and every five one whose pods fail until its backoff limit. */
const CRON_JOBS = `
  const { startCluster } = await import("berth");
  const { cronJobs, jobs } = await import("berth/client");
  const { client, clock, stop } = await startCluster({ nodes: "2xcpu", clock: new Date("2030-01-01T00:00:30Z") });
  for (const [name, schedule, exitCode] of [["good", "* * * * *", "0"], ["bad", "*/5 * * * *", "1"]]) {
    const metadata = { annotations: { "berth.dev/run-for": "5s", "berth.dev/exit-code": exitCode } };
    const template = { metadata, spec: { restartPolicy: "Never", containers: [{ name, image: name }] } };
    const limits = { successfulJobsHistoryLimit: 99, failedJobsHistoryLimit: 99 };
    await client.create(cronJobs, { metadata: { name }, spec: { schedule, ...limits, jobTemplate: { spec: { backoffLimit: 4, template } } } });
  }`;

const TIMINGS: readonly Timing[] = [
  {
    name: "import berth, and the first startCluster()",
    timed: 'const cluster = await (await import("berth")).startCluster();',
    after: "await cluster.stop();",
  },
  {
    name: "the second startCluster()",
    targetMs: 20,
    before: 'const { startCluster } = await import("berth"); await (await startCluster()).stop();',
    timed: "const cluster = await startCluster();",
    after: "await cluster.stop();",
  },
  {
    name: "an hour of CronJobs and backoffs",
    targetMs: 1000,
    before: CRON_JOBS,
    timed: 'await clock.advance("1h");',
    after: `
      const { items } = await client.list(jobs);
      const counts = [items.filter(({ status }) => status.succeeded === 1), items.filter(({ status }) => status.failed === 5)];
      if (counts.map(({ length }) => length).join() !== "60,11") throw new Error("the Jobs did not all run");
      await stop();`,
  },
  { name: "import berth/client", targetMs: 50, timed: 'await import("berth/client");' },
  { name: "import @kubernetes/client-node", timed: 'await import("@kubernetes/client-node");' },
];

function measureMs({ before = "", timed, after = "" }: Timing): number {
  const script = `${before}\nconst startMs = performance.now();\n${timed}\nconsole.log(performance.now() - startMs);\n${after}`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" }));
}

for (const timing of TIMINGS) {
  const times = range(RUNS)
    .map(() => measureMs(timing))
    .sort((a, b) => a - b);
  const [best = 0, median = 0] = [times[0], times[RUNS >> 1]];
  const { name, targetMs } = timing;
  const verdict =
    targetMs === undefined ? "" : `; ${median < targetMs ? "under" : "OVER"} the target of ${targetMs} ms`;
  console.log(`${name}: median ${round(median)} ms, best ${round(best)} ms${verdict}`);
  if (median >= (targetMs ?? Infinity)) process.exitCode = 1;
}
