/** Valid pods, each exercising one side of the spec. */
import { inlineStorageSources, podSources } from "./volumes.ts";

const TIME = "2026-01-02T03:04:05Z";
const main = { name: "main", image: "example.com/team/train:1" };
const volumesOf = (sources) =>
  Object.entries(sources).map(([type, source]) => ({ name: type.toLowerCase(), [type]: source }));

const pod = (name: string, spec: object, rest: { metadata?: object; status?: object } = {}) => ({
  name,
  metadata: {},
  spec: { automountServiceAccountToken: false, containers: [main], ...spec },
  ...rest,
});

const running = {
  phase: "Running",
  conditions: [{ type: "Ready", status: "True", lastTransitionTime: TIME }],
  hostIP: "10.0.0.1",
  hostIPs: [{ ip: "10.0.0.1" }],
  podIP: "10.1.0.5",
  podIPs: [{ ip: "10.1.0.5" }, { ip: "fd00:1::5" }],
  initContainerStatuses: [
    {
      name: "fetch",
      ready: true,
      restartCount: 0,
      image: "fetch",
      imageID: "",
      state: { terminated: { exitCode: 0 } },
    },
    { name: "proxy", ready: true, started: true, restartCount: 1, image: "proxy", imageID: "", state: { running: {} } },
  ],
  containerStatuses: [
    {
      ...main,
      imageID: "",
      ready: true,
      restartCount: 2,
      state: { running: { startedAt: TIME } },
      user: { linux: { uid: 1, gid: 1, supplementalGroups: [2] } },
    },
  ],
};

const selector = { matchLabels: { app: "web" }, matchExpressions: [{ key: "tier", operator: "Exists" }] };
const nearWeb = { topologyKey: "zone", labelSelector: selector, namespaces: ["default"], matchLabelKeys: ["run"] };
const bigNodes = {
  matchExpressions: [{ key: "example.com/gpus", operator: "Gt", values: ["4"] }],
  matchFields: [{ key: "metadata.name", operator: "NotIn", values: ["gpu-9"] }],
};
const security = { runAsUser: 1000, runAsGroup: 1000, seLinuxOptions: { level: "s0" } };

export const podSamples = [
  pod(
    "containers",
    {
      restartPolicy: "OnFailure",
      activeDeadlineSeconds: 600,
      initContainers: [
        { name: "fetch", image: "fetch", ports: [{ containerPort: 80, hostPort: 8080 }] },
        { name: "proxy", image: "proxy:latest", restartPolicy: "Always", startupProbe: { tcpSocket: { port: 9 } } },
      ],
      containers: [
        {
          ...main,
          ports: [{ name: "http", containerPort: 80, hostPort: 8080 }],
          env: [
            { name: "MODE", value: "fast" },
            { name: "APP", valueFrom: { fieldRef: { fieldPath: "metadata.labels['app']" } } },
            { name: "CPUS", valueFrom: { resourceFieldRef: { resource: "limits.cpu" } } },
            { name: "TOKEN", valueFrom: { secretKeyRef: { name: "login", key: "token" } } },
          ],
          envFrom: [{ prefix: "APP_", configMapRef: { name: "settings" } }],
          livenessProbe: { httpGet: { port: "http", httpHeaders: [{ name: "X-Probe", value: "1" }] } },
          readinessProbe: { grpc: { port: 90 } },
          startupProbe: { exec: { command: ["true"] }, terminationGracePeriodSeconds: 5 },
          lifecycle: { postStart: { httpGet: { port: 80 } }, preStop: { sleep: { seconds: 5 } } },
        },
      ],
    },
    { status: running },
  ),
  pod(
    "resources",
    {
      resourceClaims: [
        { name: "gpu", resourceClaimTemplateName: "one-gpu" },
        { name: "link", resourceClaimName: "shared" },
      ],
      containers: [
        {
          ...main,
          resources: {
            requests: { cpu: "0.5", memory: "1Gi" },
            limits: { cpu: "2", memory: "1Gi", "nvidia.com/gpu": "1", "hugepages-2Mi": "4Mi" },
            claims: [{ name: "gpu" }, { name: "link", request: "nic" }],
          },
          resizePolicy: [{ resourceName: "memory", restartPolicy: "RestartContainer" }],
        },
      ],
    },
    { status: { resourceClaimStatuses: [{ name: "gpu", resourceClaimName: "made" }] } },
  ),
  pod("pod-level", {
    resources: { requests: { cpu: "2" }, limits: { cpu: "4", memory: "2Gi" } },
    containers: [{ ...main, resources: { limits: { cpu: "1", "hugepages-2Mi": "4Mi" } } }],
  }),
  pod(
    "placement",
    {
      schedulingGates: [{ name: "example.com/quota" }],
      nodeSelector: { zone: "a" },
      tolerations: [
        { key: "example.com/gpu", value: "a100", effect: "NoSchedule" },
        { operator: "Exists", effect: "NoExecute", tolerationSeconds: 60 },
      ],
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [bigNodes] },
          preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 10, preference: bigNodes }],
        },
        podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [nearWeb] },
        podAntiAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 5, podAffinityTerm: { topologyKey: "host", labelSelector: {}, mismatchLabelKeys: ["run"] } },
          ],
        },
      },
      topologySpreadConstraints: [
        {
          maxSkew: 1,
          minDomains: 2,
          topologyKey: "zone",
          whenUnsatisfiable: "DoNotSchedule",
          labelSelector: selector,
          matchLabelKeys: ["run"],
        },
      ],
    },
    { metadata: { labels: { run: "7" } } },
  ),
  pod("network", {
    hostNetwork: true,
    hostname: "train-0",
    subdomain: "train",
    dnsPolicy: "None",
    dnsConfig: {
      nameservers: ["10.0.0.10"],
      searches: ["_svc.example.com."],
      options: [{ name: "ndots", value: "2" }],
    },
    hostAliases: [{ ip: "10.0.0.4", hostnames: ["db"] }],
    imagePullSecrets: [{ name: "registry" }],
    readinessGates: [{ conditionType: "example.com/routed" }],
    containers: [{ ...main, ports: [{ containerPort: 53, protocol: "UDP" }] }],
  }),
  pod(
    "linux",
    {
      os: { name: "linux" },
      hostUsers: false,
      shareProcessNamespace: true,
      securityContext: {
        ...security,
        fsGroup: 2000,
        supplementalGroups: [3000],
        sysctls: [
          { name: "net.core.somaxconn", value: "1024" },
          { name: "kernel.shmmax", value: "1" },
        ],
        seccompProfile: { type: "RuntimeDefault" },
      },
      containers: [
        {
          ...main,
          securityContext: {
            ...security,
            allowPrivilegeEscalation: false,
            procMount: "Unmasked",
            capabilities: { add: ["NET_ADMIN"] },
            seccompProfile: { type: "Localhost", localhostProfile: "train.json" },
            appArmorProfile: { type: "Localhost", localhostProfile: "train" },
          },
        },
        { name: "logs", image: "logs" },
      ],
    },
    {
      metadata: {
        annotations: {
          "container.apparmor.security.beta.kubernetes.io/main": "localhost/train",
          "container.apparmor.security.beta.kubernetes.io/logs": "runtime/default",
          "seccomp.security.alpha.kubernetes.io/pod": "runtime/default",
          "controller.kubernetes.io/pod-deletion-cost": "5",
        },
      },
    },
  ),
  pod("windows", {
    os: { name: "windows" },
    hostNetwork: true,
    securityContext: { windowsOptions: { hostProcess: true, runAsUserName: "NT AUTHORITY\\SYSTEM" } },
    containers: [{ ...main, securityContext: { windowsOptions: { gmsaCredentialSpecName: "web" } } }],
  }),
  pod("mounts", {
    serviceAccountName: "default",
    volumes: volumesOf(podSources),
    containers: [
      {
        ...main,
        volumeMounts: [
          { name: "emptydir", mountPath: "/scratch", subPath: "a" },
          { name: "secret", mountPath: "/login", readOnly: true, recursiveReadOnly: "Enabled" },
        ],
        volumeDevices: [{ name: "persistentvolumeclaim", devicePath: "/dev/data" }],
      },
    ],
  }),
  pod("storage", { volumes: volumesOf(inlineStorageSources) }),
];
