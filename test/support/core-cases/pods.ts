import { pods } from "../../../src/api/resources.ts";
import { creating, updating } from "./rows.ts";

const main = { name: "main", image: "web:1" };
const pod = ({ metadata, ...spec }: any) => ({
  metadata,
  spec: { automountServiceAccountToken: false, containers: [main], ...spec },
});
const withContainer = (fields) => pod({ containers: [{ ...main, ...fields }] });
const annotated = (annotations, spec = {}) => ({ metadata: { annotations }, ...spec });
const sized = (cpu, more = {}) => ({ ...main, resources: { requests: { cpu }, limits: { cpu: "4" } }, ...more });
const fromField = (fieldPath) => ({ env: [{ name: "A", valueFrom: { fieldRef: { fieldPath } } }] });
const onPort = (name, hostPort) => ({ ...main, name, ports: [{ containerPort: 80, hostPort }] });
const requiring = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});
const has = (...keys) => ({ matchExpressions: keys.map((key) => ({ key, operator: "Exists" })) });
const near = (term) => ({
  affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "zone", ...term }] } },
});
const spread = { maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" };
const runs = { metadata: { labels: { run: "1" } } };
const byRun = { matchLabelKeys: ["run"], labelSelector: { matchLabels: { run: "1" } } };
const scratch = {
  volumeClaimTemplate: { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1" } } } },
};
const state = (now) => ({ containerStatuses: [{ ...main, imageID: "", ready: false, restartCount: 0, state: now }] });
const APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/main";

const containers = [
  ["a request above its limit", sized("5"), "Invalid spec.containers[0].resources.requests"],
  ["a request finer than a thousandth", sized("0.0001")],
  [
    "a GPU request without a limit",
    { resources: { requests: { "nvidia.com/gpu": "1" } } },
    "Required spec.containers[0].resources.limits",
  ],
  [
    "a GPU request below its limit",
    { resources: { requests: { "a.io/gpu": "1" }, limits: { "a.io/gpu": "2" } } },
    "Invalid spec.containers[0].resources.requests",
  ],
  [
    "half a GPU",
    { resources: { limits: { "a.io/gpu": "0.5" } } },
    "Invalid spec.containers[0].resources.limits[a.io/gpu]",
    "Invalid spec.containers[0].resources.requests[a.io/gpu]",
  ],
  [
    "a resource named like a quota",
    { resources: { limits: { "requests.a.io/gpu": "1" } } },
    "Invalid spec.containers[0].resources.limits[requests.a.io/gpu]",
    "Invalid spec.containers[0].resources.requests[requests.a.io/gpu]",
  ],
  [
    "a resource named __proto__",
    { resources: { limits: JSON.parse('{"__proto__":"1"}') } },
    "Invalid spec.containers[0].resources.limits[__proto__]",
    "Invalid spec.containers[0].resources.requests[__proto__]",
  ],
  [
    "storage as a container resource",
    { resources: { limits: { storage: "1" } } },
    "Invalid spec.containers[0].resources.limits[storage]",
    "Invalid spec.containers[0].resources.requests[storage]",
  ],
  ["huge pages alone", { resources: { limits: { "hugepages-2Mi": "2Mi" } } }, "Forbidden spec.containers[0].resources"],
  [
    "part of a huge page",
    { resources: { limits: { cpu: "1", "hugepages-2Mi": "3Mi" } } },
    "Invalid spec.containers[0].resources.limits[hugepages-2Mi]",
    "Invalid spec.containers[0].resources.requests[hugepages-2Mi]",
  ],
  [
    "huge pages of no size",
    { resources: { limits: { cpu: "1", "hugepages-x": "3Mi" } } },
    "Invalid spec.containers[0].resources.limits[hugepages-x]",
    "Invalid spec.containers[0].resources.requests[hugepages-x]",
  ],
  ["equal requests and limits", { resources: { limits: { cpu: "1", memory: "1Gi" } } }],
  ["a fraction of a byte", { resources: { limits: { memory: "100m" } } }],
  ["an unknown claim", { resources: { claims: [{ name: "gpu" }] } }, "NotFound spec.containers[0].resources.claims[0]"],
  ["a padded image", { image: " web" }, "Invalid spec.containers[0].image"],
  ["an image pinned by digest", { image: `localhost:5000/web@sha256:${"a".repeat(64)}` }],
  ["an image on a port", { image: "localhost:5000/web" }],
  ["an image in capitals", { image: "Web" }],
  ["an environment name with a space", { env: [{ name: "a b" }] }],
  ["an environment name with =", { env: [{ name: "a=b" }] }, "Invalid spec.containers[0].env[0].name"],
  ["a repeated variable", { env: [{ name: "A" }, { name: "A", value: "$(A):b" }, { name: "A" }] }],
  ["a variable from the node's name", fromField("spec.host")],
  [
    "a variable from all labels",
    fromField("metadata.labels"),
    "NotSupported spec.containers[0].env[0].valueFrom.fieldRef.fieldPath",
  ],
  [
    "a variable from a bad annotation",
    fromField("metadata.annotations['a b']"),
    "Invalid spec.containers[0].env[0].valueFrom.fieldRef",
  ],
  [
    "a variable from the phase",
    fromField("status.phase"),
    "NotSupported spec.containers[0].env[0].valueFrom.fieldRef.fieldPath",
  ],
  [
    "a variable from a subscripted name",
    fromField("metadata.name['a']"),
    "Invalid spec.containers[0].env[0].valueFrom.fieldRef.fieldPath",
  ],
  [
    "a variable from a file",
    { env: [{ name: "A", valueFrom: { fileKeyRef: { volumeName: "v", path: "p", key: "k" } } }] },
    "Invalid spec.containers[0].env[0].valueFrom",
  ],
  [
    "a sleep past the grace period",
    { lifecycle: { preStop: { sleep: { seconds: 31 } } } },
    "Invalid spec.containers[0].lifecycle.preStop.sleep",
  ],
  [
    "privilege without escalation",
    { securityContext: { privileged: true, allowPrivilegeEscalation: false } },
    "Invalid spec.containers[0].securityContext",
  ],
  [
    "an unmasked /proc with the host's users",
    { securityContext: { procMount: "Unmasked" } },
    "Invalid spec.containers[0].securityContext.procMount",
  ],
  [
    "one port on two addresses",
    { ports: ["", "10.0.0.1"].map((hostIP) => ({ containerPort: 80, hostPort: 80, hostIP })) },
  ],
].map(creating(pods, withContainer));

const specs = [
  ["an init container named like a container", { initContainers: [main] }, "Duplicate spec.initContainers[0].name"],
  [
    "two containers on one host port",
    { containers: [onPort("a", 80), onPort("b", 80)] },
    "Duplicate spec.containers[1].ports[0].hostPort",
  ],
  ["two init containers on one host port", { initContainers: [onPort("a", 80), onPort("b", 80)] }],
  [
    "a later init container that repeats a host port",
    {
      initContainers: [
        onPort("a", 1),
        { ...main, name: "b", ports: [81, 82].map((containerPort) => ({ containerPort, hostPort: 80 })) },
      ],
    },
    "Duplicate spec.initContainers[0].ports[1].hostPort",
  ],
  [
    "a probe on a plain init container",
    { initContainers: [{ ...main, name: "i", livenessProbe: { tcpSocket: { port: 1 } } }] },
    "Forbidden spec.initContainers[0].livenessProbe",
  ],
  ["a container's own restart policy", { containers: [{ ...main, restartPolicy: "Always" }] }],
  [
    "another host port on the host's network",
    { hostNetwork: true, containers: [onPort("a", 81)] },
    "Invalid spec.containers[0].ports[0].hostPort",
  ],
  ["a negative grace period", { terminationGracePeriodSeconds: -5 }],
  ["the older name of the service account", { serviceAccount: "default" }],
  ["gates on a bound pod", { nodeName: "n", schedulingGates: [{ name: "a" }] }, "Forbidden spec.nodeName"],
  [
    "ephemeral containers from the start",
    { ephemeralContainers: [{ ...main, name: "debug" }] },
    "Forbidden spec.ephemeralContainers",
  ],
  [
    "pod-level requests below the containers'",
    { resources: { requests: { cpu: "1" } }, containers: [sized("2")] },
    "Invalid spec.resources.requests[cpu]",
  ],
  [
    "a pod-level limit below a container's",
    { resources: { limits: { cpu: "3" } }, containers: [sized("2")] },
    "Invalid spec.resources.containers[0][cpu].limits",
  ],
  ["pod-level GPUs", { resources: { limits: { "a.io/gpu": "1" } } }, "NotSupported spec.resources.limits[a.io/gpu]"],
  ["pod-level limits alone", { resources: { limits: { cpu: "1", memory: "1Gi" } } }],
  ["empty pod-level resources", { resources: {}, containers: [sized("2")] }],
  [
    "a restart to resize a pod that never restarts",
    {
      restartPolicy: "Never",
      containers: [sized("1", { resizePolicy: [{ resourceName: "cpu", restartPolicy: "RestartContainer" }] })],
    },
    "Invalid spec.containers[0].resizePolicy",
  ],
  [
    "a network sysctl on the host's network",
    { hostNetwork: true, securityContext: { sysctls: [{ name: "net/ipv4/x", value: "1" }] } },
    "Invalid spec.securityContext.sysctls[0].name",
  ],
  [
    "an IPC sysctl with the host's IPC",
    {
      hostIPC: true,
      securityContext: {
        sysctls: ["kernel.msgmax", "kernel.msg_next_id", "kernel.shmx", "kernel.sem", "fs.mqueue.x"].map((name) => ({
          name,
          value: "1",
        })),
      },
    },
    "Invalid spec.securityContext.sysctls[0].name",
    "Invalid spec.securityContext.sysctls[3].name",
    "Invalid spec.securityContext.sysctls[4].name",
  ],
  [
    "an image volume",
    {
      volumes: [{ name: "v", image: { reference: "data" } }],
      containers: [{ ...main, volumeMounts: [{ name: "v", mountPath: "/v" }] }],
    },
  ],
  ["a volume without a source", { volumes: [{ name: "v" }] }],
  [
    "a claim on its own ephemeral volume",
    {
      metadata: { name: "own" },
      volumes: [
        { name: "v", ephemeral: scratch },
        { name: "w", persistentVolumeClaim: { claimName: "own-v" } },
      ],
    },
    "Invalid spec.volumes[1].persistentVolumeClaim.claimName",
  ],
  [
    "a file where a directory is needed",
    { volumes: [{ name: "v", configMap: { name: "c", items: ["a", "a/b"].map((path) => ({ key: "k", path })) } }] },
  ],
  [
    "a label key that the affinity selects on",
    { ...runs, ...near(byRun) },
    "Invalid spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0][0]",
  ],
  [
    "a label key that the spread selects on",
    { ...runs, topologySpreadConstraints: [{ ...spread, ...byRun }] },
    "Invalid spec.topologySpreadConstraints[0][0]",
  ],
  ["a label key that the pod lacks", { ...near(byRun), topologySpreadConstraints: [{ ...spread, ...byRun }] }],
  [
    "one spread twice",
    { topologySpreadConstraints: [spread, spread, spread] },
    "Duplicate spec.topologySpreadConstraints[0].{topologyKey, whenUnsatisfiable}",
    "Duplicate spec.topologySpreadConstraints[1].{topologyKey, whenUnsatisfiable}",
  ],
  [
    "retired node labels",
    { nodeSelector: { "beta.kubernetes.io/os": "linux" }, ...requiring(has("node-role.kubernetes.io/master")) },
  ],
  ["an address with leading zeros", { hostAliases: [{ ip: "010.0.0.1" }], dnsConfig: { nameservers: ["FD00::1"] } }],
  ["a name that is no hostname", { metadata: { name: "a.b" } }],
  ["a finalizer without a domain", { metadata: { finalizers: ["mine"] } }, "Invalid metadata.finalizers[0]"],
  [
    "a mirror pod without a node",
    annotated({ "kubernetes.io/config.mirror": "x" }),
    "Invalid metadata.annotations[kubernetes.io/config.mirror]",
  ],
  [
    "a deletion cost with a sign",
    annotated({ "controller.kubernetes.io/pod-deletion-cost": "+1" }),
    "Invalid metadata.annotations[controller.kubernetes.io/pod-deletion-cost]",
  ],
  [
    "bad tolerations in an annotation",
    annotated({ "scheduler.alpha.kubernetes.io/tolerations": '[{"operator":"Equal"}]' }),
    "Invalid metadata.annotations.scheduler.alpha.kubernetes.io/tolerations[0].operator",
  ],
  [
    "no JSON in the tolerations annotation",
    annotated({ "scheduler.alpha.kubernetes.io/tolerations": "{" }),
    "Invalid metadata.annotations",
  ],
  ["init containers in an annotation", annotated({ "pod.beta.kubernetes.io/init-containers": "[]" })],
  ["AppArmor in an annotation", annotated({ [APP_ARMOR]: "unconfined" })],
  [
    "AppArmor in an annotation and for the pod",
    annotated({ [APP_ARMOR]: "unconfined" }, { securityContext: { appArmorProfile: { type: "Unconfined" } } }),
  ],
  [
    "AppArmor for no container",
    annotated({ [`${APP_ARMOR}x`]: "unconfined" }),
    "Invalid metadata.annotations[container.apparmor.security.beta.kubernetes.io/mainx]",
  ],
  [
    "two seccomp profiles",
    annotated(
      { "seccomp.security.alpha.kubernetes.io/pod": "unconfined" },
      { securityContext: { seccompProfile: { type: "RuntimeDefault" } } },
    ),
    "Forbidden spec.securityContext.seccompProfile.type",
  ],
].map(creating(pods, pod));

const updates = [
  ["a new image", { spec: { containers: [sized("1", { image: "web:2" })] } }],
  ["the same request in other words", { spec: { containers: [sized("1e0")] } }],
  ["a new request", { spec: { containers: [sized("2")] } }, "Forbidden spec"],
  ["a second container", { spec: { containers: [sized("1"), { ...main, name: "b" }] } }, "Forbidden spec.containers"],
  ["a shorter deadline", { spec: { activeDeadlineSeconds: 5 } }],
  ["a longer deadline", { spec: { activeDeadlineSeconds: 500 } }, "Invalid spec.activeDeadlineSeconds"],
  ["a node", { spec: { nodeName: "n" } }, "Forbidden spec"],
  ["a node selector", { spec: { nodeSelector: { a: "b" } } }, "Forbidden spec"],
  ["a gate", { spec: { schedulingGates: [{ name: "a" }] } }, "Forbidden spec.schedulingGates[0].name"],
  [
    "an AppArmor annotation",
    annotated({ [APP_ARMOR]: "unconfined" }),
    "Forbidden metadata.annotations[container.apparmor.security.beta.kubernetes.io/main]",
  ],
].map(updating(pods, pod({ activeDeadlineSeconds: 60, containers: [sized("1")] })));

const gatedUpdates = [
  [
    "its gate lifted and nodes narrowed",
    { spec: { schedulingGates: null, nodeSelector: { b: "2" }, ...requiring(has("x", "y")) } },
  ],
  ["a node selector changed while gated", { spec: { nodeSelector: { a: "2" } } }, "Invalid spec.nodeSelector"],
  [
    "a term added while gated",
    { spec: requiring(has("x"), has("y")) },
    "Invalid spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
  ],
  [
    "a term changed while gated",
    { spec: requiring(has("y")) },
    "Invalid spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]",
  ],
  ["pod affinity added while gated", { spec: near({}) }, "Forbidden spec"],
].map(updating(pods, pod({ schedulingGates: [{ name: "a" }], nodeSelector: { a: "1" }, ...requiring(has("x")) })));

const resizes = [
  ["more CPU", { spec: { containers: [sized("2")] } }],
  [
    "a resize that also changes the image",
    { metadata: { labels: { a: "b" } }, spec: { containers: [sized("2", { image: "web:2" })] } },
  ],
  [
    "a resize that drops a limit",
    { spec: { containers: [{ ...main, resources: { requests: { cpu: "1" } } }] } },
    "Forbidden spec.containers[0].resources.limits",
  ],
  [
    "a resize to another QoS class",
    { spec: { containers: [{ ...main, resources: { limits: { cpu: "1", memory: "1Gi" } } }] } },
    "Invalid spec",
  ],
].map(updating(pods, pod({ containers: [sized("1")] }), { subresource: "resize" }));

const statuses = [
  [
    "an ended container running again",
    { status: state({ running: {} }) },
    "Forbidden status.containerStatuses[0].state",
  ],
  ["another QoS class", { status: { qosClass: "Guaranteed" } }, "Invalid status.qosClass"],
  ["a second IPv4 address", { status: { podIPs: [{ ip: "10.0.0.1" }, { ip: "10.0.0.2" }] } }, "Invalid status.podIPs"],
  ["the same address twice", { status: { podIPs: [{ ip: "10.0.0.1" }, { ip: "10.0.0.1" }] } }, "Invalid status.podIPs"],
  ["only the single address", { status: { podIP: "10.0.0.1", hostIP: "10.0.0.2" } }],
  ["a nomination although it is bound", { status: { nominatedNodeName: "m" } }],
  [
    "owners and a spec beside its status",
    {
      metadata: { labels: { a: "b" }, ownerReferences: [{ apiVersion: "v1", kind: "Node", name: "n", uid: "1" }] },
      spec: { hostname: "h" },
    },
  ],
].map(
  updating(pods, pod({ nodeName: "n", restartPolicy: "Never" }), {
    status: state({ terminated: { exitCode: 1 } }),
    subresource: "status",
  }),
);

export const podRows = [...containers, ...specs, ...updates, ...gatedUpdates, ...resizes, ...statuses];
