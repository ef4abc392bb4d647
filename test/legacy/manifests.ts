export const OLD = "extensions/v1beta1";
export const namespace = "default";
export const labels = { app: "web" };
export const containers = [{ name: "web", image: "web:1" }];
export const template = (spec = {}, metadata = {}) => ({
  metadata: { labels, ...metadata },
  spec: { containers, ...spec },
});

export const old = (kind: string, spec: object, metadata = {}) => ({
  apiVersion: OLD,
  kind,
  metadata: { name: "web", namespace, ...metadata },
  spec,
});

const backend = { serviceName: "web", servicePort: 80 };
const paths = [{ path: "/a.*", backend: { serviceName: "api", servicePort: "http" } }, { backend }];

/** The least that each kind needs. */
export const samples = {
  deployments: old("Deployment", { template: template() }),
  daemonsets: old("DaemonSet", { template: template() }),
  replicasets: old("ReplicaSet", { template: template() }),
  jobs: old("Job", { template: template({ restartPolicy: "Never" }) }),
  horizontalpodautoscalers: old("HorizontalPodAutoscaler", {
    scaleRef: { kind: "Deployment", name: "web", subresource: "scale" },
    maxReplicas: 5,
  }),
  ingresses: old("Ingress", { backend, rules: [{ host: "example.com", http: { paths } }] }),
  networkpolicies: old("NetworkPolicy", { podSelector: { matchLabels: labels }, ingress: [{ ports: [{ port: 80 }] }] }),
};

const any = { rule: "RunAsAny" };
export const securityPolicy = (name: string, spec = {}, annotations?) => ({
  apiVersion: OLD,
  kind: "PodSecurityPolicy",
  metadata: { name, annotations },
  spec: { runAsUser: any, seLinux: any, fsGroup: any, supplementalGroups: any, volumes: ["secret"], ...spec },
});

export const thirdParty = (name: string, ...versions: string[]) => ({
  apiVersion: OLD,
  kind: "ThirdPartyResource",
  metadata: { name },
  versions: versions.map((version) => ({ name: version })),
});
