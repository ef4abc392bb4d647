/** `berth/flags`: the value types of the kubelet's and kube-proxy's flags. */
export { canonicalIp, type IpPort, IPPortVar, IPVar, parseIpPort } from "./addresses.ts";
export { type Flag, FlagError } from "./flag.ts";
export { parsePortRange, type PortRange, PortRangeVar } from "./port-range.ts";
export { type MemoryReservation, ReservedMemoryVar } from "./reserved-memory.ts";
export { RegisterWithTaintsVar, type Taint } from "./taints.ts";
