import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { format } from "oxfmt";
import formatting from "../../.oxfmtrc.json" with { type: "json" };
import { kubeBinary, kubectlPath } from "../../harness/binaries.ts";
import { startRealCluster } from "../../harness/real-cluster.ts";
import { type Facts, gather } from "./gather.ts";
import { type Release, RELEASES } from "./releases.ts";
import { addRetiredKinds } from "./retired.ts";
import { libraryFiles } from "./write-library.ts";
import { tableText } from "./write-table.ts";
import { typeScriptFiles } from "./write-types.ts";

async function gatherFrom(release: Release, facts: Facts): Promise<void> {
  const cluster = await startRealCluster(release);
  const get = async <T>(path: string): Promise<T> => {
    const args = ["--kubeconfig", cluster.kubeconfigPath, "get", "--raw", path];
    const { stdout } = await promisify(execFile)(kubectlPath(), args, { maxBuffer: Infinity });
    return JSON.parse(stdout) as T;
  };
  try {
    await gather(release, kubeBinary("kube-apiserver", release.version), get, facts);
  } finally {
    await cluster.stop();
  }
}

/** The text of every generated file, by its path in the project. */
export async function generateFiles(releases = RELEASES): Promise<Map<string, string>> {
  const facts: Facts = { resources: [], structs: new Map() };
  for (const release of releases) await gatherFrom(release, facts);
  addRetiredKinds(facts);
  const files = new Map([["src/api/facts/table.json", tableText(facts)]]);
  for (const [path, source] of [...typeScriptFiles(facts), ...libraryFiles(facts)]) {
    const { code, errors } = await format(path, source, { printWidth: formatting.printWidth });
    if (errors.length > 0) throw new Error(`the generated ${path} does not parse: ${errors[0]?.message}`);
    files.set(`src/api/${path}`, code);
  }
  return files;
}
