/**
 * Rules across fields, which single mutations seldom reach. A row is a verb, a merge patch on the named sample, and the
 * causes of the refusal. The quick tests check the causes; the differential suite sends the same rows to kube-apiserver.
 */
import { DEVICE_ROWS, DEVICE_ROWS_OF_130 } from "./device-cases.ts";
import { samplesOf130 } from "./samples-1.30.ts";
import { deviceSamples } from "./samples/devices.ts";
import { groupSamples } from "./samples/groups.ts";

const TIME = "2026-01-02T03:04:05Z";
const is = (...types) => types.map((type) => ({ type, status: "True" }));
const pod = (spec) => ({ spec: { template: { spec } } });
const hooks = (more) => ({
  webhooks: [
    {
      name: "a.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: "https://hooks.example.com" },
      ...more,
    },
  ],
});
const hookUrl = (url) => hooks({ clientConfig: { url } });
const hookResources = (...resources) =>
  hooks({ rules: [{ operations: ["CREATE"], apiGroups: ["unserved.example.com"], apiVersions: ["v1"], resources }] });
const route = (pathType, path) => ({
  spec: {
    rules: [{ http: { paths: [{ pathType, path, backend: { service: { name: "a", port: { number: 1 } } } }] } }],
  },
});
const carrying = (name, value) => ({
  metadata: { annotations: { [`autoscaling.alpha.kubernetes.io/${name}`]: value } },
});

const ROWS = {
  "Job plain": [
    ["create", { spec: { template: { metadata: null } } }, ""],
    ["create", { metadata: { labels: { own: "1" } } }, ""],
    ["create", pod({ restartPolicy: null }), "Required spec.template.spec.restartPolicy"],
    [
      "create",
      { spec: { template: { metadata: { labels: { "job-name": "other" } } } } },
      "Invalid spec.template.metadata.labels[job-name]",
    ],
    ["create", { spec: { selector: { matchLabels: { app: "web" } } } }, "Invalid spec.selector"],
    ["update", pod({ nodeSelector: { zone: "b" }, schedulingGates: [{ name: "wait" }] }), ""],
    ["update", pod({ schedulerName: "berth" }), "Invalid spec.template"],
    ["update", { spec: { completions: 2, parallelism: 2 } }, "Invalid spec.completions"],
    ["later update", pod({ nodeSelector: { zone: "b" } }), "Invalid spec.template"],
    ["later status", { status: { startTime: null } }, ""],
    ["later status", { status: { succeeded: 0 } }, "Invalid status.succeeded"],
    ["later status", { status: { ready: 3 } }, "Invalid status.ready"],
    ["status", { status: { conditions: is("FailureTarget", "Failed") } }, "Required status.startTime"],
    ["status", { status: { startTime: TIME, conditions: is("Failed") } }, "Invalid status.conditions"],
    [
      "status",
      { status: { startTime: TIME, conditions: is("SuccessCriteriaMet", "Complete") } },
      "Required status.completionTime",
    ],
    [
      "status",
      { status: { startTime: TIME, terminating: 1, conditions: is("FailureTarget", "Failed") } },
      "Invalid status.terminating",
    ],
  ],
  "Job indexed": [
    ["create", { spec: { completions: 200_000, parallelism: 20_000 } }, "Invalid spec.parallelism"],
    [
      "create",
      { spec: { successPolicy: { rules: [{ succeededIndexes: "3,1" }] } } },
      "Invalid spec.successPolicy.rules[0].succeededIndexes",
    ],
    ["create", { metadata: { name: "x".repeat(62) } }, "Invalid metadata.name"],
    ["update", { spec: { completions: 12, parallelism: 12 } }, ""],
    ["update", { spec: { completions: 12 } }, "Invalid spec.completions"],
    ["status", { status: { completedIndexes: "1-5", failedIndexes: "0,4" } }, "Invalid status.failedIndexes"],
    ["later status", { status: { succeeded: 1 } }, ""],
  ],
  "Job manual": [
    ["later status", { status: { conditions: is("FailureTarget") } }, "Invalid status.conditions"],
    ["later status", { status: { startTime: "2026-01-03T00:00:00Z" } }, "Required status.startTime"],
  ],
  "CronJob nightly": [
    ...["@every 90s", "@weekly", "5/15 ? * * SUN-tue", " 0  0 30 2 * ", "1,,2 * * * *"].map((schedule) => [
      "create",
      { spec: { schedule } },
      "",
    ]),
    ...[
      "* * * * 7",
      "0 0 L * *",
      "* * * * * *",
      "*/0 * * * *",
      "5-1 * * * *",
      "@reboot",
      "@every day",
      "TZ=UTC * * * * *",
    ].map((schedule) => ["create", { spec: { schedule } }, "Invalid spec.schedule"]),
    ...["UTC", "Etc/GMT+3", "Asia/Kolkata", "US/Pacific"].map((timeZone) => ["create", { spec: { timeZone } }, ""]),
    ...["Local", "europe/oslo", "Europe/OSLO", "+01:00", "PST", "Mars/Base"].map((timeZone) => [
      "create",
      { spec: { timeZone } },
      "Invalid spec.timeZone",
    ]),
    ["create", { metadata: { name: "x".repeat(53) } }, "Invalid metadata.name"],
  ],
  "Deployment rolling": [
    [
      "create",
      { spec: { strategy: { rollingUpdate: { maxSurge: "0%", maxUnavailable: 0 } } } },
      "Invalid spec.strategy.rollingUpdate.maxUnavailable",
    ],
    ["update", { spec: { selector: { matchExpressions: null } } }, "Invalid spec.selector"],
    [
      "later status",
      { metadata: { labels: { ignored: "1" } }, status: { collisionCount: 0 } },
      "Invalid status.collisionCount",
    ],
  ],
  "DaemonSet agent": [
    ["create", { metadata: { annotations: { "deprecated.daemonset.template.generation": "7" } } }, ""],
    ["update", pod({ nodeSelector: { zone: "b" } }), ""],
  ],
  "StatefulSet database": [
    ["create", { spec: { serviceName: null } }, ""],
    [
      "create",
      { spec: { volumeClaimTemplates: null } },
      "NotFound spec.template.spec.containers[0].volumeMounts[0].name",
    ],
    ["update", { spec: { serviceName: "other" } }, "Forbidden spec"],
  ],
  "HorizontalPodAutoscaler cpu": [
    ["create", { spec: { targetCPUUtilizationPercentage: null } }, ""],
    ["create", carrying("metrics", '[{"type":"Pods","pods":{"metricName":"a","targetAverageValue":"1500m"}}]'), ""],
    [
      "create",
      carrying("metrics", '[{"type":"Pods","pods":{"targetAverageValue":"1"}}]'),
      "Required spec.metrics[0].pods.metric.name",
    ],
    ["create", carrying("metrics", "[{"), ""],
    ["create", carrying("conditions", '[{"type":"Forged","status":"True"}]'), ""],
    [
      "update",
      carrying(
        "behavior",
        '{"ScaleUp":{"SelectPolicy":"Min","Policies":[{"Type":"Pods","Value":1,"PeriodSeconds":5}]}}',
      ),
      "",
    ],
    ["status", carrying("conditions", '[{"type":"AbleToScale","status":"True"}]'), ""],
  ],
  "Ingress web": [
    ["create", route("Prefix", "/a/../b"), "Invalid spec.rules[0].http.paths[0].path"],
    ["create", route("ImplementationSpecific", "/a/../b"), ""],
    [
      "create",
      { metadata: { annotations: { "kubernetes.io/ingress.class": "other" } } },
      "Invalid annotations.kubernetes.io/ingress.class",
    ],
    ["create", { spec: { rules: [{ host: "192.0.2.1" }] } }, "Invalid spec.rules[0].host"],
  ],
  "NetworkPolicy web": [
    ["create", { spec: { policyTypes: null, egress: [{ to: [{ ipBlock: { cidr: "10.0.0.1/8" } }] }] } }, ""],
    [
      "create",
      { spec: { egress: [{ to: [{ ipBlock: { cidr: "10.0.0.0/8", except: ["10.0.0.0/8"] } }] }] } },
      "Invalid spec.egress[0].to[0].ipBlock.except[0]",
    ],
  ],
  "ServiceCIDR extra": [["update", { spec: { cidrs: ["10.200.0.0/24"] } }, "Invalid spec.cidrs"]],
  "EndpointSlice web-1": [
    ["create", { endpoints: [{ addresses: ["127.0.0.1"] }] }, "Invalid endpoints[0].addresses[0]"],
    ["create", { endpoints: [{ addresses: ["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.04"] }] }, ""],
  ],
  "RoleBinding sample:readers": [["update", { roleRef: { kind: "ClusterRole" } }, "Invalid roleRef"]],
  "CertificateSigningRequest client": [
    ["create", { spec: { request: "eA==" } }, "Invalid spec.request"],
    ["approval", { status: { conditions: is("Approved") } }, ""],
    ["approval", { status: { conditions: is("Approved", "Denied") } }, "Invalid status.conditions"],
    ["status", { status: { conditions: is("Approved") } }, "Forbidden status.conditions"],
    ["later status", { status: { certificate: null } }, "Forbidden status.certificate"],
  ],
  "ValidatingWebhookConfiguration check": [
    ...[
      "http://a.example.com",
      "https://",
      "https://me@a.example.com",
      "https://a.example.com?x=1",
      "https://a.example.com#x",
    ].map((url) => ["create", hookUrl(url), "Invalid webhooks[0].clientConfig.url"]),
    ["create", hookResources("*", "widgets/status"), ""],
    ["create", hookResources("*", "widgets"), "Invalid webhooks[0].rules[0].resources"],
    ["create", hookResources("widgets/*", "widgets/status"), "Invalid webhooks[0].rules[0].resources[1]"],
  ],
  "PriorityClass urgent": [
    ["create", { metadata: { name: "system-mine" } }, "Forbidden metadata.name"],
    ["update", { value: 5 }, "Forbidden value"],
  ],
};

/** A verb that starts with `later` finds the sample's status already written. */
const casesOf = (table: Record<string, any[]>, samples, kubeVersion?) =>
  Object.entries(table).map(([name, rows]) => ({
    name: kubeVersion ? `${name} in ${kubeVersion}` : name,
    kubeVersion,
    ...samples.find(({ object }) => `${object.kind} ${object.metadata.name}` === name),
    rows: rows.map(([verb, patch, causes]) => ({
      isLater: verb.startsWith("later "),
      verb: verb.replace("later ", ""),
      patch,
      causes,
    })),
  }));

export const groupCases = [...casesOf(ROWS, groupSamples), ...casesOf(DEVICE_ROWS, deviceSamples)];
export const casesOf130 = casesOf(DEVICE_ROWS_OF_130, samplesOf130, "1.30");
