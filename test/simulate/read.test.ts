import fc from "fast-check";
import { expect, test } from "vitest";
import { parseMapping } from "../../src/simulate/read/columns.ts";
import { readTrace } from "../../src/simulate/read/index.ts";
import { readNodeList } from "../../src/simulate/read/openb.ts";
import { traceCsv } from "../../src/simulate/report/csv.ts";

const AT = Date.parse("2024-03-25T14:05:00Z");
const gist = ({ jobs }) => jobs.map(({ submitMs, runMs, gpus }) => [submitMs, runMs, gpus]);

test.each([
  "timestamp,duration,num_gpus\n2024-03-25 14:05:00,1234.5,2\n",
  "Jobs, March\r\n\r\nTimestamp;Duration;Num GPUs;\r\n25.03.2024 14:05;1.234,5;2;\r\n;;;\r\n",
  'sep=,\nnum_gpus,timestamp,duration\n2,3/25/2024 2:05:00 PM,"1,234.50"',
  "submit\trun\tgpus\r25-Mar-24 14:05\t1 234,5\t2,0",
  'submit,run,gpus\n"March 25, 2024 14:05",0:20:34.5,2',
  "submit,run,gpus\n2024-03-25T16:05:00+02:00,20m34.5s,2",
  "submit,run,gpus\n1711375500,1.2345E+03,2",
  "submit,start,end,gpus\n1711375500000,2024/3/25 15:00,2024/3/25 15:20:34.5,2",
])("reads %j", (text) => {
  expect(gist(readTrace(text))).toEqual([[AT, 1_234_500, 2]]);
});

test("columns are mapped by hand, with units", () => {
  const columns = parseMapping("submit=When:ms,run=Took:m,gpus=Cards,memory=RAM:Gi,queue=Team");
  expect(readTrace("When,Took,Cards,RAM,Team\n5,2,4,1.5,x", { columns }).jobs).toMatchObject([
    { submitMs: 5, runMs: 120_000, gpus: 4, memoryBytes: 1.5 * 2 ** 30, queue: "x" },
  ]);
});

test.each([
  { text: "", error: "it is empty" },
  { text: "submit,gpus\n1,1", error: "no column for run (or start and end)" },
  { text: "submit,run,gpus\n", error: "holds no jobs" },
  { text: "submit,run,gpus\n1,x,1", error: 'run is not a length of time (line 2: "x")' },
  { text: "submit,run,run,gpus\n1,1,2,1", error: "two columns are named run" },
  { text: 'submit,run,gpus\n1,1,1\n2,"1,1\n3,1,1', error: "line 3: a quoted field is not closed" },
  { text: "submit,run,gpus\n01/02/2024 10:00,5,1", error: "--date-order", options: { dateOrder: "dmy" } },
  { text: "submit;run;gpus\n1;1.234;1", error: "--decimal", options: { decimal: "," } },
  {
    text: "submit,run,gpus\n45376.5868,5,1",
    error: "days or seconds",
    options: { columns: parseMapping("submit=submit:d") },
  },
  { text: "JobID|Elapsed|AllocTRES\n1|00:01|cpu=1", error: "needs Submit" },
])("refuses $text", ({ text, error, options }) => {
  expect(() => readTrace(text)).toThrow(error);
  if (options) expect(readTrace(text, options).jobs).toHaveLength(1);
});

test("skipped rows are counted by cause, with the first one's line", () => {
  const text = 'id,submit,run,gpus\n"a\nb",1,5,1\nc,2,0,1\nd,3,,1\ne,2024-02-30,5,1\nf,5,1,5,1\ng,6,5,1.5';
  expect(readTrace(text).skipped).toEqual([
    { cause: "no run time", count: 2, first: "line 4" },
    { cause: "submit is not a time", count: 1, first: 'line 6: "2024-02-30"' },
    { cause: "more fields than the header has", count: 1, first: expect.stringContaining("line 7") },
    { cause: "a share of more than one GPU", count: 1, first: "line 8: 1.5" },
  ]);
});

test("reads SWF, and the machine in its header", () => {
  const line = (id, run, processors) => `${id} 60 0 ${run} ${processors} -1 -1 4 900 -1 1 7 1 -1 -1 -1 -1 -1`;
  expect(
    readTrace(`; MaxNodes: 4\n; MaxProcs: 8\n${line(1, 30, 3)}\n${line(2, -1, 3)}\n${line(3, 5, 0)}\n4 5`),
  ).toMatchObject({
    fleet: "4xcpu-2",
    jobs: [{ id: "1", submitMs: 60_000, runMs: 30_000, limitMs: 900_000, cpus: 3, pods: 3, user: "7" }],
    skipped: [{ cause: "no run time" }, { cause: "no processors" }, { cause: "not the 18 fields of SWF" }],
  });
});

test("reads sacct's jobs, and not their steps", () => {
  const text = `JobID|JobName|Account|Submit|Elapsed|Timelimit|AllocTRES|State
7|"odd|lab|2024-03-25T14:05:00|1-02:03:04|2-00:00:00|cpu=16,gres/gpu:a100=4,gres/gpu=4,mem=1.50G,node=2|COMPLETED
7.batch|batch|lab|2024-03-25T14:05:00|1-02:03:04||cpu=8,node=1|COMPLETED
8_1|b|lab|2024-03-25T14:06:00|05:00|UNLIMITED|cpu=1,gres/gpu:t4=1,node=1|CANCELLED by 5
9|c|lab|2024-03-25T14:07:00|00:00:00|10:00||PENDING`;
  expect(readTrace(text)).toMatchObject({
    jobs: [
      {
        submitMs: AT,
        runMs: 93_784_000,
        limitMs: 172_800_000,
        gpus: 4,
        cpus: 16,
        memoryBytes: 1.5 * 2 ** 30,
        pods: 2,
        queue: "lab",
      },
      { id: "8_1", runMs: 300_000, limitMs: undefined, gpus: 1 },
    ],
    skipped: [{ cause: "a step of a job" }, { cause: "a job that has not ended" }],
  });
});

test("reads Alibaba's pods, and refuses a node list with a bad row", () => {
  const header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,scheduled_time";
  expect(readTrace(`${header}\np,1500,2,1,460,T4|G2,10,100,20\nq,1,1,1,1000,,10,100,`)).toMatchObject({
    jobs: [{ submitMs: 10_000, runMs: 80_000, gpus: 0.46, cpus: 1.5, models: ["T4", "G2"] }],
    skipped: [{ cause: "no start time", count: 1 }],
  });
  expect(() => readNodeList("sn,cpu_milli,memory_mib,gpu\na,1,1,2\nb,1,1,two")).toThrow('line 3: "two"');
});

test("exported jobs are read back as they were, and no cell starts a formula", () => {
  const name = fc.stringMatching(/^[-=+@a-z][-=a-z,;|" ]{0,8}[a-z]$/);
  const seconds = fc.integer({ min: 1, max: 1e9 });
  const job = fc.record({
    id: name,
    queue: name,
    user: name,
    runMs: seconds,
    limitMs: seconds,
    gpus: fc.constantFrom(0.125, 1, 16),
  });
  const check = (rows) => {
    const jobs = rows.map((row, i) => ({ ...row, submitMs: AT + i, cpus: 1.125, memoryBytes: 5 }));
    const text = traceCsv(jobs);
    expect(text).not.toMatch(/^"?[-=+@]/m);
    expect(readTrace(text).jobs).toEqual(jobs);
  };
  fc.assert(fc.property(fc.array(job, { minLength: 1 }), check), { seed: 10 });
});
