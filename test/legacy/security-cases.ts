import { containers } from "./manifests.ts";

const range = (min, max = min) => ({ rule: "MustRunAs", ranges: [{ min, max }] });
const inContainer = (securityContext, more = {}) => ({ containers: [{ ...containers[0], securityContext, ...more }] });
const onPod = (securityContext) => ({ securityContext });
const hostPath = (path, readOnly = false) => ({
  volumes: [{ name: "v", hostPath: { path } }],
  ...inContainer(undefined, { volumeMounts: [{ name: "v", mountPath: "/v", readOnly }] }),
});
const logs = { volumes: ["secret", "hostPath"], allowedHostPaths: [{ pathPrefix: "/var/log", readOnly: true }] };
const hostPort = (port) => inContainer(undefined, { ports: [{ containerPort: 80, hostPort: port }] });
const sysctl = (name) => onPod({ sysctls: [{ name, value: "1" }] });

/** A policy's spec, a pod's spec, and what the pod becomes or part of its refusal. */
export const securityCases: [string, object, object, object | string][] = [
  ["a plain pod", {}, {}, {}],
  ["privilege", {}, inContainer({ privileged: true }), "Privileged containers are not allowed"],
  ["allowed privilege", { privileged: true }, inContainer({ privileged: true }), {}],
  [
    "a privileged init container",
    {},
    { initContainers: [{ name: "i", image: "i", securityContext: { privileged: true } }] },
    "Privileged containers",
  ],
  ["the host's network", {}, { hostNetwork: true }, "Host network is not allowed"],
  ["the host's processes", { hostIPC: true }, { hostPID: true }, "Host PID is not allowed"],
  ["a host port in range", { hostPorts: [{ min: 80, max: 90 }] }, hostPort(90), {}],
  ["a host port out of range", { hostPorts: [{ min: 80, max: 90 }] }, hostPort(91), "Host port 91 is not allowed"],
  ["an unlisted volume", {}, { volumes: [{ name: "v", emptyDir: {} }] }, "emptyDir volumes are not allowed"],
  ["a host path below a prefix", logs, hostPath("/var/log/app", true), {}],
  ["a host path beside a prefix", logs, hostPath("/var/logs", true), "is not allowed to be used"],
  ["writing to a read-only prefix", logs, hostPath("/var/log"), "must be read-only"],
  ["no user", { runAsUser: range(10, 20) }, {}, inContainer({ runAsUser: 10 })],
  [
    "the pod's user out of range",
    { runAsUser: range(10, 20) },
    onPod({ runAsUser: 9 }),
    "must be in the ranges: [{10 20}]",
  ],
  ["no group", { runAsGroup: range(7) }, {}, inContainer({ runAsGroup: 7 })],
  ["no root", { runAsUser: { rule: "MustRunAsNonRoot" } }, {}, inContainer({ runAsNonRoot: true })],
  ["root", { runAsUser: { rule: "MustRunAsNonRoot" } }, inContainer({ runAsUser: 0 }), "root UID is forbidden"],
  [
    "no volume groups",
    { fsGroup: range(5), supplementalGroups: range(6) },
    {},
    onPod({ fsGroup: 5, supplementalGroups: [6] }),
  ],
  ["an optional group out of range", { fsGroup: { ...range(5), rule: "MayRunAs" } }, onPod({ fsGroup: 4 }), "fsGroup"],
  [
    "no SELinux options",
    { seLinux: { rule: "MustRunAs", seLinuxOptions: { level: "s0:c1,c2" } } },
    {},
    onPod({ seLinuxOptions: { level: "s0:c1,c2" } }),
  ],
  [
    "other SELinux options",
    { seLinux: { rule: "MustRunAs", seLinuxOptions: { type: "a" } } },
    inContainer({ seLinuxOptions: { type: "b" } }),
    "must be a",
  ],
  [
    "no capabilities",
    { defaultAddCapabilities: ["CHOWN"], requiredDropCapabilities: ["KILL"] },
    {},
    inContainer({ capabilities: { add: ["CHOWN"], drop: ["KILL"] } }),
  ],
  [
    "an unlisted capability",
    { allowedCapabilities: ["CHOWN"] },
    inContainer({ capabilities: { add: ["SYS_ADMIN"] } }),
    "capability may not be added",
  ],
  [
    "no word on the root file system",
    { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false },
    {},
    inContainer({ readOnlyRootFilesystem: true, allowPrivilegeEscalation: false }),
  ],
  [
    "a writable root",
    { readOnlyRootFilesystem: true },
    inContainer({ readOnlyRootFilesystem: false }),
    "must be set to true",
  ],
  [
    "escalation",
    { allowPrivilegeEscalation: false },
    inContainer({ allowPrivilegeEscalation: true }),
    "privilege escalation",
  ],
  ["an unsafe sysctl", {}, sysctl("net.core.somaxconn"), "is not allowed"],
  ["an allowed unsafe sysctl", { allowedUnsafeSysctls: ["net.core.*"] }, sysctl("net.core.somaxconn"), {}],
  ["a forbidden safe sysctl", { forbiddenSysctls: ["*"] }, sysctl("net.ipv4.tcp_syncookies"), "is not allowed"],
];
