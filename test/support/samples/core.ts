/** Valid objects of the core group that between them use nearly every field. */
import * as resources from "../../../src/api/resources.ts";
import { podSamples } from "./pods.ts";
import { persistentSources } from "./volumes.ts";

const TIME = "2026-01-02T03:04:05Z";
const MICRO_TIME = "2026-01-02T03:04:05.000006Z";

const sample = (resource, name: string, body: object, metadata = {}) => ({
  resource,
  object: {
    apiVersion: resource.group ? `${resource.group}/v1` : "v1",
    kind: resource.kind,
    metadata: { name, ...metadata },
    ...body,
  },
});

const template = {
  metadata: { labels: { app: "web" }, annotations: { note: "kept" } },
  spec: { hostNetwork: true, containers: [{ name: "web", image: "web", ports: [{ containerPort: 80 }] }] },
};
const base64 = (text: string) => Buffer.from(text).toString("base64");
const secret = (name, type, data, metadata = {}) => sample(resources.secrets, name, { type, data }, metadata);
const service = (name, spec, status?) => sample(resources.services, name, { spec, status });
const inZone = {
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: ["a"] }] }] },
};
const volume = (name, spec, status?) =>
  sample(resources.persistentVolumes, name, {
    spec: { capacity: { storage: "10Gi" }, accessModes: ["ReadWriteOnce"], ...spec },
    status,
  });
const regarding = { kind: "Pod", namespace: "default", name: "web", fieldPath: "spec.containers{web}" };

export const coreSamples = [
  ...podSamples.map(({ name, metadata, ...body }) => sample(resources.pods, name, body, metadata)),
  sample(resources.podTemplates, "web", { template }),
  sample(resources.replicationControllers, "web", {
    spec: { replicas: 2, minReadySeconds: 5, selector: { app: "web" }, template },
    status: { replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1 },
  }),
  sample(resources.namespaces, "team", { spec: { finalizers: ["example.com/audit"] }, status: { phase: "Active" } }),
  sample(
    resources.nodes,
    "gpu-1",
    {
      spec: {
        podCIDR: "10.1.0.0/24",
        podCIDRs: ["10.1.0.0/24", "fd00:1::/64"],
        providerID: "rack://1",
        taints: [{ key: "example.com/gpu", value: "a100", effect: "NoSchedule" }],
      },
      status: {
        capacity: { cpu: "64", memory: "512Gi", pods: "110", "nvidia.com/gpu": "8" },
        conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: TIME, lastTransitionTime: TIME }],
        addresses: [{ type: "InternalIP", address: "10.0.0.1" }],
        nodeInfo: { kubeletVersion: "v1.34.0", osImage: "Linux", swap: { capacity: 1024 } },
      },
    },
    { labels: { "node-role.kubernetes.io/worker": "" } },
  ),
  sample(resources.serviceAccounts, "runner", {
    secrets: [{ name: "token" }],
    imagePullSecrets: [{ name: "registry" }],
    automountServiceAccountToken: false,
  }),
  sample(resources.configMaps, "settings", { data: { "app.conf": "x=1" }, binaryData: { logo: base64("png") } }),
  sample(resources.configMaps, "sealed", { immutable: true, data: { a: "1" } }),
  sample(resources.secrets, "opaque", { immutable: true, data: { a: base64("1") }, stringData: { b: "2" } }),
  secret("registry", "kubernetes.io/dockerconfigjson", { ".dockerconfigjson": base64("{}") }),
  secret("login", "kubernetes.io/basic-auth", { username: base64("me") }),
  secret("ssh", "kubernetes.io/ssh-auth", { "ssh-privatekey": base64("key") }),
  secret("token", "kubernetes.io/service-account-token", undefined, {
    annotations: { "kubernetes.io/service-account.name": "runner" },
  }),
  service("headless", {
    clusterIP: "None",
    selector: { app: "web" },
    sessionAffinity: "ClientIP",
    sessionAffinityConfig: { clientIP: { timeoutSeconds: 60 } },
    trafficDistribution: "PreferClose",
    ports: [
      { name: "http", port: 80, targetPort: "http", appProtocol: "kubernetes.io/h2c" },
      { name: "dns", port: 53, protocol: "UDP" },
    ],
  }),
  service("internal", { externalIPs: ["192.0.2.1"], ports: [{ port: 80, targetPort: 8080 }] }),
  service("alias", { type: "ExternalName", externalName: "db.example.com." }),
  service(
    "balanced",
    {
      type: "LoadBalancer",
      allocateLoadBalancerNodePorts: false,
      loadBalancerClass: "example.com/metal",
      loadBalancerSourceRanges: ["10.0.0.0/8"],
      ports: [{ port: 443 }],
    },
    { loadBalancer: { ingress: [{ ip: "192.0.2.7" }, { hostname: "lb.example.com" }] } },
  ),
  sample(resources.endpoints, "web", {
    subsets: [
      {
        addresses: [{ ip: "10.1.0.5", hostname: "web-0", nodeName: "gpu-1" }, { ip: "fd00:1::5" }],
        notReadyAddresses: [{ ip: "10.1.0.6" }],
        ports: [
          { name: "http", port: 80, appProtocol: "http" },
          { name: "dns", port: 53, protocol: "UDP" },
        ],
      },
    ],
  }),
  volume(
    "local",
    {
      local: { path: "/mnt/disk" },
      nodeAffinity: inZone,
      storageClassName: "fast",
      mountOptions: ["noatime"],
      claimRef: { namespace: "default", name: "data" },
    },
    { phase: "Available", reason: "Ready" },
  ),
  ...Object.entries(persistentSources).map(([name, source]) => volume(name.toLowerCase(), { [name]: source })),
  sample(resources.persistentVolumeClaims, "data", {
    spec: {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
      selector: { matchLabels: { tier: "fast" } },
      storageClassName: "fast",
      dataSource: { apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: "nightly" },
      volumeAttributesClassName: "gold",
    },
    status: {
      phase: "Bound",
      accessModes: ["ReadWriteOnce"],
      capacity: { storage: "1Gi" },
      allocatedResources: { storage: "2Gi" },
      allocatedResourceStatuses: { storage: "NodeResizePending" },
    },
  }),
  sample(resources.persistentVolumeClaims, "populated", {
    spec: {
      accessModes: ["ReadWriteOncePod"],
      resources: { requests: { storage: "1Gi" } },
      dataSourceRef: { apiGroup: "example.com", kind: "Dataset", name: "images" },
    },
  }),
  sample(resources.resourceQuotas, "compute", {
    spec: {
      hard: { pods: "10", "requests.cpu": "4", "limits.cpu": "8", "requests.nvidia.com/gpu": "2" },
      scopes: ["Terminating"],
      scopeSelector: { matchExpressions: [{ scopeName: "PriorityClass", operator: "In", values: ["none"] }] },
    },
    status: { hard: { pods: "10", "limits.cpu": "8" }, used: { pods: "1" } },
  }),
  sample(resources.limitRanges, "bounds", {
    spec: {
      limits: [
        {
          type: "Container",
          min: { cpu: "100m" },
          max: { cpu: "2", memory: "1Gi" },
          default: { cpu: "1" },
          defaultRequest: { cpu: "500m" },
          maxLimitRequestRatio: { cpu: "4" },
        },
        { type: "Pod", max: { cpu: "4" } },
        { type: "PersistentVolumeClaim", min: { storage: "1Gi" } },
      ],
    },
  }),
  sample(resources.events, "web.1", {
    involvedObject: regarding,
    reason: "Started",
    message: "Started container web",
    source: { component: "kubelet", host: "gpu-1" },
    type: "Normal",
    count: 2,
    eventTime: MICRO_TIME,
    action: "Start",
    reportingComponent: "example.com/kubelet",
    reportingInstance: "gpu-1",
  }),
  sample(resources.eventsV1, "web.2", {
    regarding,
    related: { kind: "Node", name: "gpu-1" },
    reason: "Scheduled",
    note: "Assigned to gpu-1",
    type: "Normal",
    eventTime: MICRO_TIME,
    series: { count: 2, lastObservedTime: MICRO_TIME },
    action: "Binding",
    reportingController: "example.com/scheduler",
    reportingInstance: "scheduler-1",
  }),
];
