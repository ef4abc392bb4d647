import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** 1.30 serves resource.k8s.io/v1alpha2, and 1.17 extensions/v1beta1. */
export const KUBE_VERSIONS = ["1.34.3", "1.30.3", "1.17.5"] as const;
export type KubeVersion = (typeof KUBE_VERSIONS)[number];
export const CURRENT_VERSION = "1.34.3";

/** The path of a program, whose packages are installed from conda-forge on first use. */
function installed(name: string, folder: string, packages: readonly string[]): string {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "real-cluster", folder);
  const path = join(prefix, "bin", name);
  if (existsSync(path)) return path;
  try {
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", ...packages], {
      stdio: ["ignore", 2, 2],
    });
  } catch (cause) {
    throw new Error(`cannot install ${packages[0]}: this needs micromamba on the PATH`, { cause });
  }
  return path;
}

/** A Kubernetes program, or etcd. */
export function kubeBinary(name: string, version: KubeVersion = CURRENT_VERSION): string {
  const clients = version === CURRENT_VERSION ? [`kubernetes-client=${version}`, "kubernetes-helm"] : [];
  return installed(name, version, [`kubernetes-server=${version}`, "etcd", ...clients]);
}

export const currentNodePath = (): string => installed("node", "node-26", ["nodejs=26"]);
export const kubectlPath = (): string => kubeBinary("kubectl");
export const helmPath = (): string => kubeBinary("helm");
