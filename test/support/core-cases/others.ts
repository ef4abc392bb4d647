import * as resources from "../../../src/api/resources.ts";
import { creating, updating } from "./rows.ts";

const withSpec = (spec) => ({ spec });
const ports = [{ port: 80 }];
const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "2Gi" } } };
const disk = { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" } };
const inZone = (key) => ({ required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "Exists" }] }] } });
const csi = { driver: "disk.example.com", volumeHandle: "1" };
const template = (spec = {}) => ({
  metadata: { labels: { app: "web" } },
  spec: { containers: [{ name: "web", image: "web" }], ...spec },
});
const limit = (item) => ({ spec: { limits: [{ type: "Container", ...item }] } });
const reported = {
  eventTime: "2026-01-02T03:04:05.000006Z",
  action: "Act",
  reason: "Because",
  reportingInstance: "one",
  type: "Normal",
};

export const otherRows = [
  ...[
    ["no ports", {}, "Required spec.ports"],
    [
      "two ports without names",
      { ports: [{ port: 1 }, { port: 2 }] },
      "Required spec.ports[0].name",
      "Required spec.ports[1].name",
    ],
    ["one port twice", { ports: ["a", "b"].map((name) => ({ name, port: 1 })) }, "Duplicate spec.ports[1]"],
    ["a loopback external address", { ports, externalIPs: ["127.0.0.1"] }, "Invalid spec.externalIPs[0]"],
    [
      "a traffic policy although it is internal",
      { ports, externalTrafficPolicy: "Local" },
      "Invalid spec.externalTrafficPolicy",
    ],
    [
      "source ranges although it is internal",
      { ports, loadBalancerSourceRanges: ["10.0.0.0/8"] },
      "Forbidden spec.LoadBalancerSourceRanges",
    ],
    ["no name to alias", { type: "ExternalName" }, "Required spec.externalName"],
    ["a headless node port", { type: "NodePort", clusterIP: "None", ports }, "Invalid spec.clusterIPs[0]"],
    [
      "affinity for over a day",
      { ports, sessionAffinity: "ClientIP", sessionAffinityConfig: { clientIP: { timeoutSeconds: 86_401 } } },
      "Invalid spec.sessionAffinityConfig.clientIP.timeoutSeconds",
    ],
  ].map(creating(resources.services, withSpec)),
  ...[
    ["its type changed to ClusterIP", { spec: { type: "ClusterIP" } }],
    ["its type changed to ExternalName", { spec: { type: "ExternalName", externalName: "example.com" } }],
    ["another balancer class", { spec: { loadBalancerClass: "b" } }, "Invalid spec.loadBalancerClass"],
    ["its address taken away", { spec: { clusterIP: "None", clusterIPs: ["None"] } }, "Invalid spec.clusterIPs[0]"],
    ["a cluster-wide traffic policy", { spec: { externalTrafficPolicy: "Cluster" } }],
  ].map(
    updating(resources.services, {
      spec: { type: "LoadBalancer", loadBalancerClass: "a", externalTrafficPolicy: "Local", ports },
    }),
  ),
  ...[
    ["a link-local address", { subsets: [{ addresses: [{ ip: "fe80::1" }] }] }, "Invalid subsets[0].addresses[0].ip"],
    ["a mapped address", { subsets: [{ addresses: [{ ip: "::ffff:10.0.0.1" }] }] }],
    ["only ports", { subsets: [{ ports }] }, "Required subsets[0]"],
  ].map(creating(resources.endpoints)),
  ...[
    ["a key in both maps", { data: { a: "" }, binaryData: { a: "" } }, "Invalid data[a]"],
    ["a key that climbs", { data: { "..a": "" } }, "Invalid data[..a]"],
    ["keys that objects inherit", { data: JSON.parse('{"__proto__":"1"}'), binaryData: { constructor: "" } }],
    ["over a mebibyte", { data: { a: "é".repeat(524_289) } }, "TooLong []"],
  ].map(creating(resources.configMaps)),
  ...[
    [
      "a certificate without its key",
      { type: "kubernetes.io/tls", stringData: { "tls.crt": "" } },
      "Required data[tls.key]",
    ],
    [
      "registry credentials that are not JSON",
      { type: "kubernetes.io/dockercfg", stringData: { ".dockercfg": "[]" } },
      "Invalid data[.dockercfg]",
    ],
    ["a certificate that is not PEM", { type: "kubernetes.io/tls", stringData: { "tls.crt": "a", "tls.key": "b" } }],
    [
      "neither user nor password",
      { type: "kubernetes.io/basic-auth" },
      "Required data[password]",
      "Required data[username]",
    ],
    ["text that overrides data", { data: { a: "MQ==" }, stringData: { a: "é" } }],
  ].map(creating(resources.secrets)),
  ...[
    ["new text although it is immutable", { stringData: { a: "2" } }, "Forbidden data"],
    ["a label although it is immutable", { metadata: { labels: { a: "b" } } }],
    ["another type", { type: "example.com/other" }, "Invalid type"],
  ].map(updating(resources.secrets, { immutable: true, stringData: { a: "1" } })),
  ...[
    [
      "one pod and many",
      { ...claim, accessModes: ["ReadWriteOncePod", "ReadWriteMany"] },
      "Forbidden spec.accessModes",
    ],
    [
      "a source that only dataSourceRef takes",
      { ...claim, dataSource: { apiGroup: "example.com", kind: "Dataset", name: "a" } },
    ],
    [
      "a source in another namespace",
      { ...claim, dataSourceRef: { kind: "PersistentVolumeClaim", name: "a", namespace: "b" } },
    ],
  ].map(creating(resources.persistentVolumeClaims, withSpec)),
  ...[
    ["a volume and a class for the first time", { spec: { volumeName: "v", storageClassName: "fast" } }],
    ["more room before it is bound", { spec: { resources: { requests: { storage: "3Gi" } } } }, "Forbidden spec"],
    [
      "a class annotation",
      { metadata: { annotations: { "volume.beta.kubernetes.io/storage-class": "fast" } } },
      "Invalid metadata.annotations.volume.beta.kubernetes.io/storage-class",
    ],
  ].map(updating(resources.persistentVolumeClaims, { spec: claim })),
  ...[
    ["a local disk on no node", { ...disk, local: { path: "/d" } }, "Required spec.nodeAffinity"],
    [
      "the root to recycle",
      { ...disk, hostPath: { path: "/a/.." }, persistentVolumeReclaimPolicy: "Recycle" },
      "Forbidden spec.persistentVolumeReclaimPolicy",
      "Invalid spec.hostPath.path",
    ],
    ["two sources", { ...disk, hostPath: { path: "/d" }, csi }, "Forbidden spec.csi"],
  ].map(creating(resources.persistentVolumes, withSpec)),
  ...[
    ["the successor of its zone label", { spec: { nodeAffinity: inZone("topology.kubernetes.io/zone") } }],
    ["another zone label", { spec: { nodeAffinity: inZone("zone") } }, "Invalid nodeAffinity"],
    ["a secret for expansion", { spec: { csi: { controllerExpandSecretRef: { name: "a", namespace: "b" } } } }],
    ["another handle", { spec: { csi: { volumeHandle: "2" } } }, "Forbidden spec.persistentvolumesource"],
  ].map(
    updating(resources.persistentVolumes, {
      spec: { ...disk, csi, nodeAffinity: inZone("failure-domain.beta.kubernetes.io/zone") },
    }),
  ),
  ...[
    ["only a template", { template: template() }],
    [
      "a selector that misses its template",
      { selector: { app: "db" }, template: template() },
      "Invalid spec.template.metadata.labels",
    ],
    [
      "pods that end",
      { template: template({ restartPolicy: "Never", activeDeadlineSeconds: 1 }) },
      "Forbidden spec.template.spec.activeDeadlineSeconds",
      "NotSupported spec.template.spec.restartPolicy",
    ],
  ].map(creating(resources.replicationControllers, withSpec)),
  ...[
    ["opposite scopes", { scopes: ["Terminating", "NotTerminating"] }, "Invalid spec.scopes"],
    ["CPU for best-effort pods", { scopes: ["BestEffort"], hard: { cpu: "1" } }, "Invalid spec.scopes"],
    [
      "half a secret",
      { hard: { secrets: "0.5", "count/jobs.batch": "0.5" } },
      "Invalid spec.hard[count/jobs.batch]",
      "Invalid spec.hard[secrets]",
    ],
    ["storage without a side", { hard: { storage: "1" } }, "Invalid spec.hard[storage]"],
    [
      "claims of an attributes class",
      {
        scopeSelector: { matchExpressions: [{ scopeName: "VolumeAttributesClass", operator: "DoesNotExist" }] },
        hard: { "requests.storage": "1" },
      },
    ],
  ].map(creating(resources.resourceQuotas, withSpec)),
  ...[
    [
      "a minimum above the maximum",
      { min: { cpu: "2" }, max: { cpu: "1" } },
      "Invalid spec.limits[0].defaultRequest[cpu]",
      "Invalid spec.limits[0].default[cpu]",
      "Invalid spec.limits[0].min[cpu]",
    ],
    [
      "a ratio that cannot be reached",
      { min: { cpu: "1" }, max: { cpu: "2" }, maxLimitRequestRatio: { cpu: "3" } },
      "Invalid spec.limits[0].maxLimitRequestRatio[cpu]",
    ],
    [
      "overcommitted GPUs",
      { default: { "a.io/gpu": "2" }, defaultRequest: { "a.io/gpu": "1" } },
      "Invalid spec.limits[0].defaultRequest[a.io/gpu]",
    ],
    ["defaults for whole pods", { type: "Pod", default: { cpu: "1" } }, "Forbidden spec.limits[0].default"],
  ].map(creating(resources.limitRanges, limit)),
  ...[
    [
      "one taint twice",
      { spec: { taints: ["1", "2"].map((value) => ({ key: "a", value, effect: "NoSchedule" })) } },
      "Duplicate metadata.taints[1]",
    ],
    ["two IPv4 ranges", { spec: { podCIDRs: ["10.0.0.0/24", "10.0.1.0/24"] } }, "Invalid spec.podCIDRs"],
    ["one range twice", { spec: { podCIDRs: ["10.0.0.0/24", "10.0.0.0/24"] } }, "Invalid spec.podCIDRs"],
    ["a range with host bits", { spec: { podCIDR: "10.0.0.1/24" } }],
    [
      "half a GPU",
      { status: { capacity: { "a.io/gpu": "0.5" } } },
      "Invalid status.allocatable.a.io/gpu",
      "Invalid status.capacity.a.io/gpu",
    ],
    [
      "no JSON for the pods to avoid",
      { metadata: { annotations: { "scheduler.alpha.kubernetes.io/preferAvoidPods": "{" } } },
      "Invalid metadata.annotations.AvoidPods",
    ],
    [
      "bad taints in an annotation",
      { metadata: { annotations: { "scheduler.alpha.kubernetes.io/taints": '[{"key":"a"}]' } } },
      "Required metadata.annotations.scheduler.alpha.kubernetes.io/taints[0].effect",
    ],
  ].map(creating(resources.nodes)),
  ...[
    ["its first provider", { spec: { providerID: "a" } }],
    ["another range", { spec: { podCIDR: "10.0.1.0/24" } }, "Forbidden spec.podCIDRs"],
  ].map(updating(resources.nodes, { spec: { podCIDR: "10.0.0.0/24" } })),
  ...[
    ["its finalizers taken away", { spec: { finalizers: null } }],
    ["its name label changed", { metadata: { labels: { "kubernetes.io/metadata.name": "other" } } }],
  ].map(updating(resources.namespaces, {})),
  ...[
    ["an object elsewhere", { involvedObject: { namespace: "elsewhere" } }, "Invalid involvedObject.namespace"],
    [
      "a time but no reporter",
      { ...reported, involvedObject: { namespace: "elsewhere" } },
      "Invalid reportingComponent",
      "Required reportingComponent",
    ],
  ].map(creating(resources.events)),
  ...[
    ["a series", { series: { count: 2, lastObservedTime: reported.eventTime } }],
    ["a series of one", { series: { count: 1, lastObservedTime: reported.eventTime } }, "Invalid series.count"],
    ["another note", { note: "other" }, "Invalid message"],
  ].map(updating(resources.eventsV1, { ...reported, reportingController: "a", regarding: { namespace: "elsewhere" } })),
];
