import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { berthBin, startBerth } from "../../harness/berth.ts";
import { kubectlPath } from "../../harness/binaries.ts";
import { scratch } from "../../harness/process.ts";
import { audit, range } from "../fixtures.ts";
import { manifestOf } from "./convert.ts";
import { run, type RunOptions } from "./run.ts";

interface Start extends RunOptions {
  /** `{n}` is the number of the run, and `{invitation}` the flags that admit a machine. */
  readonly line: string;
  /** Takes the place of Berth. */
  readonly program?: string;
}

const FILES = {
  "old.yaml": manifestOf(0),
  "jobs.csv": "submit,duration,gpus\n0,60,1\n10,60,8\n",
  "pods.csv": "cpu_milli,memory_mib,num_gpu,gpu_milli\n1000,1024,1,1000\n",
};

/** In order: later ones find the jobs and files of earlier ones. */
function startsOf(dir: string, kubeconfig: string): Start[] {
  return [
    { program: process.execPath, line: "-e 0" },
    { program: kubectlPath(), line: "version --client" },
    { program: kubectlPath(), line: `get jobs --kubeconfig ${kubeconfig} --cache-dir ${dir}/cache` },
    { line: "--version" },
    { line: "help" },
    { line: "completion bash" },
    { line: "submit --name quick-{n} --wait -- true" },
    { line: "submit --name long-{n} --cpus 0.1 --after first -- true" },
    { line: "queue" },
    { line: "nodes" },
    { line: "why first" },
    { line: "logs quick-{n}" },
    { line: "usage" },
    { line: "hold long-{n}" },
    { line: "release long-{n}" },
    { line: "priority long-{n} 0" },
    { line: "cancel long-{n}" },
    { line: "user add user-{n}" },
    { line: "ui" },
    { line: "install" },
    { line: `uninstall --drain-only --force --kubeconfig ${kubeconfig}` },
    { line: `convert ${dir}/old.yaml` },
    { line: "can-reach -f examples/network-policy.yaml web db:5432" },
    { line: `backup ${dir}/backup-{n}` },
    { line: `restore ${dir}/backup-{n} --data-dir ${dir}/restored-{n}` },
    { line: `simulate replay ${dir}/jobs.csv --fleet 2xa100-8` },
    { line: `simulate pack --nodes 2xa100-8 --pods ${dir}/pods.csv` },
    { line: "node invite" },
    { line: `node {invitation} --node-name node-{n} --data-dir ${dir}/node-{n}`, until: /is connected/ },
    { line: `operator --observe --kubeconfig ${kubeconfig}`, until: /./ },
    { line: `up --port 0 --data-dir ${dir}/new-{n}`, until: /https:/ },
    { line: "demo", until: /./ },
  ];
}

/** The median time of each command against a running server, beside bare Node and kubectl. */
export async function timeStarts(runs: number): Promise<void> {
  const { dir, remove } = scratch();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(dir, name), text);
  const server = await startBerth();
  const env = { ...server.env, BERTH_CONTAINER_ENGINE: "none" };
  const berth = (line: string, options?: RunOptions): ReturnType<typeof run> =>
    run(process.execPath, [berthBin, ...line.split(" ")], { env, ...options });
  const starts = startsOf(dir, server.kubeconfigPath);
  try {
    for (const [, name] of (await berth("help")).output.split("Examples:")[0]?.matchAll(/^ {2}([a-z][a-z-]*) /gm) ?? [])
      audit(
        starts.some(({ line }) => line.split(" ")[0] === name),
        `the command ${name} is not timed`,
      );
    await berth("submit --name first -- sleep 600");
    for (const { line, program, ...options } of starts) {
      const times: number[] = [];
      for (const n of range(runs)) {
        const invitation = line.includes("{invitation}") ? /--join.*/.exec((await berth("node invite")).output) : null;
        const filled = line.replaceAll("{n}", `${n}`).replace("{invitation}", invitation?.[0] ?? "");
        times.push((await (program ? run(program, filled.split(" ")) : berth(filled, options))).ms);
      }
      const median = times.sort((a, b) => a - b)[runs >> 1] ?? NaN;
      const title = `${program?.split("/").at(-1) ?? "berth"} ${line.replaceAll("{n}", "N").replaceAll(/\S*\//g, "")}`;
      console.log(`${median.toFixed(0).padStart(5)} ms  ${title}`);
    }
  } finally {
    await berth("cancel first");
    await server.stop("SIGTERM");
    remove();
  }
}
