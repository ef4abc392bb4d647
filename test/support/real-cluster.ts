export * from "../../harness/berth.ts";
export * from "../../harness/binaries.ts";
export * from "../../harness/process.ts";
export * from "../../harness/real-cluster.ts";
