import type { KubeVersion } from "../../api/kube-version.ts";

/** The Kubernetes release whose API is served. */
export const gitVersionOf = (version: KubeVersion): string => `v${version}.3+berth`;

const BY_RELEASE: Readonly<Record<KubeVersion, object>> = {
  "1.34": {
    minor: "34",
    emulationMajor: "1",
    emulationMinor: "34",
    minCompatibilityMajor: "1",
    minCompatibilityMinor: "33",
  },
  "1.30": { minor: "30" },
};

/** What `/version` says. Clients parse every member, so all are present. */
export function versionInfo(version: KubeVersion): object {
  return {
    major: "1",
    ...BY_RELEASE[version],
    gitVersion: gitVersionOf(version),
    gitCommit: "",
    gitTreeState: "",
    buildDate: "",
    goVersion: "",
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch === "x64" ? "amd64" : process.arch}`,
  };
}
