export * from "../../harness/berth.ts";
export * from "../../harness/binaries.ts";
export * from "../../harness/process.ts";
export * from "../../harness/real-cluster.ts";

const DRA_GATES = [
  "DeviceTaints",
  "PartitionableDevices",
  "ConsumableCapacity",
  "ExtendedResource",
  "DeviceBindingConditions",
];
export const DRA_FEATURE_GATES = DRA_GATES.map((name) => `DRA${name}=true`);

/** The flags with which kube-apiserver 1.34 has all of Dynamic Resource Allocation, as Berth does. */
export const ALL_DRA_FEATURES = [
  "--runtime-config=resource.k8s.io/v1alpha3=true",
  `--feature-gates=${DRA_FEATURE_GATES.join()}`,
];
