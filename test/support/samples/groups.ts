import * as resources from "../../../src/api/resources.ts";

/** Rich valid objects of the built-in groups other than core. A `status` is valid as the object's first status update. */

const TIME = "2026-01-02T03:04:05Z";
const LATER = "2026-01-02T04:04:05Z";
const CERTIFICATE_REQUEST =
  "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlITU1ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRVNZVkZtZTdhcXgvYjZhOW1zeVM0SW1UQmJEUXdqblIvdkp6ZGVmOTEzd2FYd2pKSE5nMHR2djlTCjhTcFFENDBob0hxS1dFU1lKWUxxcTdwTzRRc2ZBYUFBTUFvR0NDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEcDQzb1oKeldlWWxITjJTRnNWaklDS2ZVVFo0TzU4cENHSGpVOWsvUlpEVkFJaEFObU1wQ3lSaitjYkMrVkF2L2pXUGRUTgo0cGt2cFowaDVSZThJY3hQL0pPSgotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K";
const CERTIFICATE =
  "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJlRENDQVIrZ0F3SUJBZ0lVZUNZR2tSWmw0REY1bnMwcW5wQXRVZkR1YW5Nd0NnWUlLb1pJemowRUF3SXcKRVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUNBWERUSTNNREV3TWpFeE5UTXlOMW9ZRHpJeE1qWXhNakE1TVRFMQpNekkzV2pBUk1ROHdEUVlEVlFRRERBWnpZVzF3YkdVd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DCkFBVFdwS3ZkZk1NNllyT1k4eDZidzBJeS9uTktjNm02aUQ0WVhNRXlTbWtIQnZXVTgrNnhTNzgrT0REeDJZNTAKTU5QSDJUWlVhc0hIdG52Y3M2M3MrbXFubzFNd1VUQWRCZ05WSFE0RUZnUVUvdE1PZi93cWRNb29wMmluVmJTSgpvbjZFMGJvd0h3WURWUjBqQkJnd0ZvQVUvdE1PZi93cWRNb29wMmluVmJTSm9uNkUwYm93RHdZRFZSMFRBUUgvCkJBVXdBd0VCL3pBS0JnZ3Foa2pPUFFRREFnTkhBREJFQWlCUHRuVGErWllUaDlpMlBYTkRPNlJpNDBDSlRkRkIKb1ROZXFaVVVFZGgvRkFJZ0pVUEVCeHdTQ2ZnaGNmVTZmVVZadUJhdTk4WWVKTnI4bzVzK0pIMndReG89Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K";

export function sample(resource, name, body, metadata = {}) {
  const apiVersion = `${resource.group}/${resource.version}`;
  return { resource, object: { apiVersion, kind: resource.kind, metadata: { name, ...metadata }, ...body } };
}

const selector = {
  matchLabels: { app: "web" },
  matchExpressions: [{ key: "tier", operator: "In", values: ["front", "edge"] }],
};

const template = (restartPolicy, more = {}) => ({
  metadata: { labels: { app: "web", tier: "front" }, annotations: { note: "a" } },
  spec: { restartPolicy, containers: [{ name: "main", image: "example.com/web:1" }], ...more },
});

const condition = (type, status = "True") => ({
  type,
  status,
  lastTransitionTime: TIME,
  reason: "Done",
  message: "ok",
});

const batch = [
  sample(resources.jobs, "plain", {
    spec: {
      suspend: true,
      activeDeadlineSeconds: 600,
      ttlSecondsAfterFinished: 60,
      template: template("OnFailure", { nodeSelector: { zone: "a" }, tolerations: [{ operator: "Exists" }] }),
    },
    status: {
      startTime: TIME,
      active: 2,
      ready: 1,
      terminating: 1,
      failed: 1,
      succeeded: 1,
      uncountedTerminatedPods: { succeeded: ["a", "b"], failed: ["c"] },
    },
  }),
  sample(resources.jobs, "indexed", {
    spec: {
      completionMode: "Indexed",
      completions: 10,
      parallelism: 10,
      backoffLimitPerIndex: 2,
      maxFailedIndexes: 3,
      managedBy: "example.com/jobs",
      podReplacementPolicy: "Failed",
      podFailurePolicy: {
        rules: [
          { action: "FailIndex", onExitCodes: { containerName: "main", operator: "In", values: [1, 2, 42] } },
          { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
        ],
      },
      successPolicy: { rules: [{ succeededIndexes: "0,2-4", succeededCount: 2 }, { succeededCount: 8 }] },
      template: template("Never"),
    },
    status: {
      startTime: TIME,
      completionTime: LATER,
      succeeded: 4,
      failed: 3,
      completedIndexes: "0,2-4",
      failedIndexes: "5,7",
      conditions: [condition("SuccessCriteriaMet"), condition("Complete")],
    },
  }),
  sample(resources.jobs, "manual", {
    spec: { manualSelector: true, selector, parallelism: 2, backoffLimit: 0, template: template("Never") },
    status: { startTime: TIME, failed: 1, conditions: [condition("FailureTarget"), condition("Failed")] },
  }),
  sample(resources.cronJobs, "nightly", {
    spec: {
      schedule: "*/15 1-5 1,15 jan-jun mon",
      timeZone: "Europe/Oslo",
      concurrencyPolicy: "Forbid",
      startingDeadlineSeconds: 30,
      successfulJobsHistoryLimit: 2,
      failedJobsHistoryLimit: 0,
      jobTemplate: {
        metadata: { labels: { run: "nightly" } },
        spec: {
          completionMode: "Indexed",
          completions: 2,
          podFailurePolicy: { rules: [{ action: "Count", onPodConditions: [{ type: "Evicted", status: "True" }] }] },
          template: template("Never"),
        },
      },
    },
    status: { lastScheduleTime: TIME, lastSuccessfulTime: TIME, active: [{ kind: "Job", name: "nightly-1" }] },
  }),
];

const replicaCounts = { observedGeneration: 1, replicas: 3, readyReplicas: 2, availableReplicas: 1 };

const apps = [
  sample(resources.deployments, "rolling", {
    spec: {
      replicas: 3,
      selector,
      template: template("Always"),
      strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: "50%" } },
      minReadySeconds: 5,
      progressDeadlineSeconds: 60,
      revisionHistoryLimit: 2,
      paused: true,
    },
    status: {
      ...replicaCounts,
      updatedReplicas: 2,
      unavailableReplicas: 2,
      terminatingReplicas: 1,
      collisionCount: 1,
      conditions: [condition("Available")],
    },
  }),
  sample(resources.deployments, "recreate", {
    spec: { selector, template: template(), strategy: { type: "Recreate" } },
  }),
  sample(resources.replicaSets, "web", {
    spec: { replicas: 3, minReadySeconds: 5, selector, template: template("Always") },
    status: { ...replicaCounts, fullyLabeledReplicas: 3, terminatingReplicas: 1 },
  }),
  sample(resources.daemonSets, "agent", {
    spec: {
      selector,
      template: template("Always", { nodeSelector: { zone: "a" } }),
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "10%", maxUnavailable: 0 } },
      minReadySeconds: 5,
      revisionHistoryLimit: 2,
    },
    status: {
      observedGeneration: 1,
      currentNumberScheduled: 3,
      desiredNumberScheduled: 4,
      numberMisscheduled: 1,
      numberReady: 2,
      numberAvailable: 2,
      numberUnavailable: 2,
      updatedNumberScheduled: 3,
      collisionCount: 1,
    },
  }),
  sample(resources.statefulSets, "database", {
    spec: {
      replicas: 3,
      serviceName: "database",
      selector,
      template: template("Always", {
        containers: [{ name: "main", image: "example.com/db:1", volumeMounts: [{ name: "data", mountPath: "/data" }] }],
      }),
      volumeClaimTemplates: [
        {
          metadata: { name: "data" },
          spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
        },
      ],
      podManagementPolicy: "Parallel",
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 1, maxUnavailable: 2 } },
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Retain" },
      ordinals: { start: 1 },
      minReadySeconds: 5,
      revisionHistoryLimit: 2,
    },
    status: { ...replicaCounts, currentReplicas: 2, updatedReplicas: 1, currentRevision: "a", collisionCount: 1 },
  }),
  sample(resources.controllerRevisions, "database-1", { revision: 3, data: { spec: { replicas: 1 } } }),
];

const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
const metric = { name: "requests", selector: { matchLabels: { verb: "get" } } };
const describedObject = { apiVersion: "v1", kind: "Service", name: "web" };

const autoscaling = [
  sample(resources.horizontalPodAutoscalers, "web", {
    spec: {
      scaleTargetRef,
      minReplicas: 2,
      maxReplicas: 9,
      metrics: [
        { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 70 } } },
        {
          type: "ContainerResource",
          containerResource: {
            name: "memory",
            container: "main",
            target: { type: "AverageValue", averageValue: "1Gi" },
          },
        },
        { type: "Pods", pods: { metric, target: { type: "AverageValue", averageValue: "10" } } },
        { type: "Object", object: { describedObject, metric, target: { type: "Value", value: "2k" } } },
        { type: "External", external: { metric, target: { type: "AverageValue", averageValue: "500m" } } },
      ],
      behavior: {
        scaleUp: {
          stabilizationWindowSeconds: 10,
          selectPolicy: "Min",
          tolerance: "0.05",
          policies: [{ type: "Pods", value: 2, periodSeconds: 30 }],
        },
        scaleDown: { policies: [{ type: "Percent", value: 50, periodSeconds: 60 }] },
      },
    },
    status: {
      observedGeneration: 1,
      lastScaleTime: TIME,
      currentReplicas: 2,
      desiredReplicas: 3,
      currentMetrics: [
        { type: "Resource", resource: { name: "cpu", current: { averageUtilization: 90, averageValue: "900m" } } },
        {
          type: "ContainerResource",
          containerResource: { name: "memory", container: "main", current: { averageValue: "2Gi" } },
        },
        { type: "Pods", pods: { metric, current: { averageValue: "4" } } },
        { type: "Object", object: { describedObject, metric, current: { value: "1k" } } },
        { type: "External", external: { metric, current: { averageValue: "1" } } },
      ],
      conditions: [condition("AbleToScale")],
    },
  }),
  sample(resources.horizontalPodAutoscalersV1, "cpu", {
    spec: { scaleTargetRef, minReplicas: 2, maxReplicas: 9, targetCPUUtilizationPercentage: 70 },
    status: { currentReplicas: 2, desiredReplicas: 3, currentCPUUtilizationPercentage: 90, lastScaleTime: TIME },
  }),
];

const networking = [
  sample(resources.ingresses, "web", {
    spec: {
      ingressClassName: "edge",
      defaultBackend: { service: { name: "web", port: { number: 80 } } },
      tls: [{ hosts: ["example.com", "*.example.com"], secretName: "web-tls" }],
      rules: [
        {
          host: "example.com",
          http: {
            paths: [
              { path: "/api", pathType: "Prefix", backend: { service: { name: "api", port: { name: "http" } } } },
              {
                path: "/files",
                pathType: "ImplementationSpecific",
                backend: { resource: { apiGroup: "example.com", kind: "Bucket", name: "files" } },
              },
            ],
          },
        },
        { host: "*.example.com" },
      ],
    },
    status: {
      loadBalancer: {
        ingress: [{ ip: "192.0.2.1", ports: [{ port: 80, protocol: "TCP" }] }, { hostname: "lb.example.com" }],
      },
    },
  }),
  sample(resources.ingressClasses, "edge", {
    spec: {
      controller: "example.com/edge",
      parameters: { apiGroup: "example.com", kind: "Settings", name: "edge", scope: "Namespace", namespace: "edge" },
    },
  }),
  sample(resources.networkPolicies, "web", {
    spec: {
      podSelector: selector,
      policyTypes: ["Ingress", "Egress"],
      ingress: [{ ports: [{ port: "http" }], from: [{ podSelector: selector, namespaceSelector: selector }] }],
      egress: [
        {
          ports: [{ protocol: "UDP", port: 5000, endPort: 5100 }],
          to: [{ ipBlock: { cidr: "10.0.0.0/8", except: ["10.1.0.0/16"] } }],
        },
      ],
    },
  }),
  sample(resources.ipAddresses, "192.0.2.7", {
    spec: { parentRef: { group: "example.com", resource: "gateways", namespace: "edge", name: "main" } },
  }),
  sample(resources.serviceCIDRs, "extra", {
    spec: { cidrs: ["10.200.0.0/24", "2001:db8::/112"] },
    status: { conditions: [condition("Ready", "False")] },
  }),
  sample(
    resources.endpointSlices,
    "web-1",
    {
      addressType: "IPv4",
      endpoints: [
        {
          addresses: ["10.1.0.4", "10.1.0.5"],
          conditions: { ready: true, serving: true, terminating: false },
          hostname: "web-0",
          nodeName: "node-1",
          zone: "a",
          deprecatedTopology: { rack: "1" },
          targetRef: { kind: "Pod", name: "web-0" },
          hints: { forZones: [{ name: "a" }, { name: "b" }], forNodes: [{ name: "node-1" }] },
        },
      ],
      ports: [{ name: "http", port: 80, protocol: "TCP", appProtocol: "example.com/h2" }, { port: 81 }],
    },
    { labels: { "kubernetes.io/service-name": "web" } },
  ),
  sample(resources.endpointSlices, "web-2", { addressType: "IPv6", endpoints: [{ addresses: ["2001:db8::4"] }] }),
  sample(resources.endpointSlices, "web-3", { addressType: "FQDN", endpoints: [{ addresses: ["a.example.com"] }] }),
];

const rules = [{ apiGroups: ["", "apps"], resources: ["pods"], resourceNames: ["web"], verbs: ["get", "list"] }];
const subjects = [
  { kind: "User", name: "user" },
  { kind: "Group", apiGroup: "rbac.authorization.k8s.io", name: "team" },
  { kind: "ServiceAccount", namespace: "tools", name: "robot" },
];

const access = [
  sample(resources.roles, "sample:reader", { rules }),
  sample(resources.clusterRoles, "sample:reader", {
    rules: [...rules, { nonResourceURLs: ["/metrics"], verbs: ["get"] }],
    aggregationRule: { clusterRoleSelectors: [selector] },
  }),
  sample(resources.roleBindings, "sample:readers", { roleRef: { kind: "Role", name: "sample:reader" }, subjects }),
  sample(resources.clusterRoleBindings, "sample:readers", {
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "sample:reader" },
    subjects,
  }),
  sample(resources.certificateSigningRequests, "client", {
    spec: {
      request: CERTIFICATE_REQUEST,
      signerName: "example.com/signer",
      usages: ["digital signature", "client auth"],
      expirationSeconds: 3600,
    },
    status: { certificate: CERTIFICATE, conditions: [{ ...condition("Checked"), lastUpdateTime: TIME }] },
  }),
];

const storage = [
  sample(resources.storageClasses, "fast", {
    provisioner: "disks.example.com",
    parameters: { type: "ssd" },
    reclaimPolicy: "Retain",
    volumeBindingMode: "WaitForFirstConsumer",
    allowVolumeExpansion: true,
    mountOptions: ["noatime"],
    allowedTopologies: [
      {
        matchLabelExpressions: [
          { key: "zone", values: ["a", "b"] },
          { key: "rack", values: ["1"] },
        ],
      },
      { matchLabelExpressions: [{ key: "zone", values: ["c"] }] },
    ],
  }),
  sample(resources.csiDrivers, "disks.example.com", {
    spec: {
      attachRequired: false,
      podInfoOnMount: true,
      storageCapacity: true,
      fsGroupPolicy: "File",
      volumeLifecycleModes: ["Persistent", "Ephemeral"],
      tokenRequests: [{ audience: "disks", expirationSeconds: 3600 }, { audience: "" }],
      requiresRepublish: true,
      seLinuxMount: true,
      nodeAllocatableUpdatePeriodSeconds: 60,
    },
  }),
  sample(resources.csiNodes, "node-1", {
    spec: {
      drivers: [{ name: "disks.example.com", nodeID: "n1", topologyKeys: ["zone", "rack"], allocatable: { count: 8 } }],
    },
  }),
  sample(resources.csiStorageCapacities, "zone-a", {
    storageClassName: "fast",
    nodeTopology: selector,
    capacity: "1Ti",
    maximumVolumeSize: "100Gi",
  }),
  sample(resources.volumeAttachments, "disk-1", {
    spec: { attacher: "disks.example.com", nodeName: "node-1", source: { persistentVolumeName: "disk-1" } },
    status: {
      attached: true,
      attachmentMetadata: { device: "/dev/sdb" },
      attachError: { time: TIME, message: "busy", errorCode: 8 },
      detachError: { time: TIME, message: "busy" },
    },
  }),
  sample(resources.volumeAttachments, "disk-2", {
    spec: {
      attacher: "disks.example.com",
      nodeName: "node-1",
      source: {
        inlineVolumeSpec: { accessModes: ["ReadWriteOnce"], csi: { driver: "disks.example.com", volumeHandle: "d2" } },
      },
    },
  }),
  sample(resources.volumeAttributesClasses, "gold", { driverName: "disks.example.com", parameters: { iops: "9000" } }),
];

/** These match a group that nothing serves, so storing them affects no other request. */
const admissionRule = {
  operations: ["CREATE", "UPDATE"],
  apiGroups: ["unserved.example.com"],
  apiVersions: ["v1"],
  resources: ["widgets", "widgets/status"],
  scope: "Namespaced",
};
const matchConditions = [{ name: "example.com/named", expression: "true" }];
const webhook = {
  name: "check.example.com",
  clientConfig: { service: { namespace: "hooks", name: "check", path: "/v1/check", port: 8443 } },
  rules: [admissionRule],
  admissionReviewVersions: ["v1", "v1beta1"],
  sideEffects: "None",
  failurePolicy: "Ignore",
  matchPolicy: "Exact",
  timeoutSeconds: 5,
  namespaceSelector: selector,
  objectSelector: selector,
  matchConditions,
};
const webhookByUrl = {
  name: "other.example.com",
  clientConfig: { url: "https://hooks.example.com/check", caBundle: CERTIFICATE },
  admissionReviewVersions: ["v1"],
  sideEffects: "NoneOnDryRun",
};
const matchResources = {
  matchPolicy: "Exact",
  namespaceSelector: selector,
  objectSelector: selector,
  resourceRules: [{ ...admissionRule, resourceNames: ["a", "b"] }],
  excludeResourceRules: [admissionRule],
};

const admission = [
  sample(resources.validatingWebhookConfigurations, "check", { webhooks: [webhook, webhookByUrl] }),
  sample(resources.mutatingWebhookConfigurations, "amend", {
    webhooks: [{ ...webhook, reinvocationPolicy: "IfNeeded" }, webhookByUrl],
  }),
  sample(resources.validatingAdmissionPolicies, "widgets", {
    spec: {
      failurePolicy: "Ignore",
      paramKind: { apiVersion: "unserved.example.com/v1", kind: "Limit" },
      matchConstraints: matchResources,
      matchConditions,
      variables: [{ name: "allowed", expression: "true" }],
      validations: [{ expression: "true", message: "too big", messageExpression: "'too big'", reason: "Forbidden" }],
      auditAnnotations: [{ key: "size", valueExpression: "'big'" }],
    },
    status: {
      observedGeneration: 1,
      typeChecking: { expressionWarnings: [{ fieldRef: "spec.validations[0].expression", warning: "odd" }] },
      conditions: [condition("Checked")],
    },
  }),
  sample(resources.validatingAdmissionPolicyBindings, "widgets", {
    spec: {
      policyName: "widgets",
      paramRef: { name: "limit", namespace: "policy", parameterNotFoundAction: "Allow" },
      matchResources,
      validationActions: ["Warn", "Audit"],
    },
  }),
];

const others = [
  sample(resources.podDisruptionBudgets, "web", {
    spec: { minAvailable: "50%", selector, unhealthyPodEvictionPolicy: "AlwaysAllow" },
    status: {
      observedGeneration: 1,
      disruptionsAllowed: 1,
      currentHealthy: 3,
      desiredHealthy: 2,
      expectedPods: 3,
      disruptedPods: { "web-0": TIME },
      conditions: [condition("DisruptionAllowed")],
    },
  }),
  sample(resources.podDisruptionBudgets, "database", { spec: { maxUnavailable: 1, selector } }),
  sample(resources.leases, "leader", {
    spec: {
      holderIdentity: "a",
      leaseDurationSeconds: 15,
      leaseTransitions: 2,
      acquireTime: "2026-01-02T03:04:05.000006Z",
      renewTime: "2026-01-02T03:04:15.000006Z",
      strategy: "OldestEmulationVersion",
      preferredHolder: "b",
    },
  }),
  sample(resources.priorityClasses, "urgent", { value: 1000, preemptionPolicy: "Never", description: "Goes first" }),
  sample(resources.runtimeClasses, "sandbox", {
    handler: "runsc",
    overhead: { podFixed: { cpu: "100m", memory: "64Mi" } },
    scheduling: {
      nodeSelector: { sandbox: "true" },
      tolerations: [{ key: "sandbox", operator: "Equal", value: "true", effect: "NoSchedule" }, { operator: "Exists" }],
    },
  }),
];

export const groupSamples = [
  ...batch,
  ...apps,
  ...autoscaling,
  ...networking,
  ...access,
  ...storage,
  ...admission,
  ...others,
];
