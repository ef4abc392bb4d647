import * as r from "../../../../src/api/resources.ts";
import { DRY, dryRunGives, WARNINGS } from "../admission-support.ts";
import { deployment, pod, UNCHECKED } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";

const label = (api: Api, modes: object, step = {}) => {
  const labels = Object.fromEntries(
    Object.entries(modes).map(([mode, value]) => [`pod-security.kubernetes.io/${mode}`, value]),
  );
  return api.patch("merge", api.path(r.namespaces, api.namespace), { metadata: { labels } }, step);
};

const one = (more) => ({ containers: [{ name: "a", image: "i", ...more }] });
const two = (more) => ({ ...one(more), initContainers: [{ name: "b", image: "i", ...more }] });
const CONTEXTS = [
  { appArmorProfile: { type: "Unconfined" } },
  { seLinuxOptions: { type: "spc_t", user: "u", role: "r" } },
  { seLinuxOptions: { type: "container_engine_t", level: "s0" } },
  { seccompProfile: { type: "Unconfined" } },
  { seccompProfile: { type: "RuntimeDefault" }, runAsNonRoot: true },
  { runAsNonRoot: false, runAsUser: 0 },
];
const locked = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] } };
const sysctl = (name) => ({ name, value: "1" });
const SPECS = [
  {},
  ...CONTEXTS.flatMap((securityContext) => [
    { securityContext },
    one({ securityContext }),
    { securityContext, ...two({ securityContext }) },
  ]),
  { securityContext: CONTEXTS[4], ...one({ securityContext: locked }) },
  { hostNetwork: true, hostPID: true, hostIPC: true },
  { hostNetwork: true, securityContext: { windowsOptions: { hostProcess: true } } },
  { os: { name: "windows" } },
  { hostUsers: false, ...two({ securityContext: { procMount: "Unmasked" } }) },
  two({ securityContext: { privileged: true, capabilities: { add: ["SYS_ADMIN", "CHOWN", "NET_RAW"] } } }),
  one({ ports: [{ containerPort: 1, hostPort: 80 }] }),
  two({
    ports: [
      { containerPort: 1, hostPort: 80 },
      { containerPort: 2, hostPort: 443 },
    ],
  }),
  one({ livenessProbe: { httpGet: { host: "a.example.com", port: 80 } } }),
  one({
    startupProbe: { tcpSocket: { host: "b", port: 80 } },
    lifecycle: { preStop: { httpGet: { host: "a", port: 80 } } },
  }),
  { volumes: [{ name: "h", hostPath: { path: "/" } }] },
  { volumes: [{ name: "h", hostPath: { path: "/" } }, { name: "n", nfs: { server: "s", path: "/" } }, { name: "e" }] },
  {
    securityContext: {
      sysctls: [
        "kernel.msgmax",
        "net.ipv4.tcp_rmem",
        "net.ipv4.tcp_fin_timeout",
        "net.ipv4.ip_local_reserved_ports",
        "net.ipv4.tcp_syncookies",
      ].map(sysctl),
    },
  },
];
const ANNOTATIONS = [
  { "container.apparmor.security.beta.kubernetes.io/main": "unconfined" },
  { "seccomp.security.alpha.kubernetes.io/pod": "unconfined" },
];

const standards: Scenario[] = ["baseline", "restricted"].flatMap((level) =>
  ["latest", "v1.7", "v1.18", "v1.22", "v1.24", "v1.28", "v1.31", "v1.33", "v1.99"].map((version) => ({
    name: `pod security: ${level} ${version}`,
    async run(api) {
      await label(api, { enforce: level, "enforce-version": version }, UNCHECKED);
      await dryRunGives(api, r.pods, pod("p", { hostPID: true }), ({ code }) => code === 403);
      const objects = [
        ...SPECS.map((spec) => pod("p", spec)),
        ...ANNOTATIONS.map((annotations) => pod("p", {}, { annotations })),
      ];
      for (const [index, object] of objects.entries())
        await api.post(api.path(r.pods) + DRY, object, {
          message: true,
          pick: () => "admitted",
          label: `pod ${index}`,
        });
    },
  })),
);

const modes: Scenario = {
  name: "pod security: labels, templates and updates",
  async run(api) {
    const risky = { hostPID: true };
    for (const [name, spec] of Object.entries({
      a: risky,
      b: risky,
      c: {},
      d: { hostIPC: true, ...one({ securityContext: { privileged: true } }) },
    }))
      await api.post(api.path(r.pods), pod(name, spec), UNCHECKED);
    for (const bad of [
      { enforce: "strict" },
      { warn: "" },
      { "audit-version": "1.30" },
      { "enforce-version": "v1.030" },
    ])
      await label(api, bad, WARNINGS);
    await label(api, { warn: "baseline" }, WARNINGS);
    await dryRunGives(api, r.pods, pod("p", risky), ({ warnings }) => warnings.length > 0);
    await api.post(api.path(r.pods) + DRY, pod("p", risky), WARNINGS);
    for (const next of [{ enforce: "restricted", warn: null }, { enforce: "baseline" }, { "enforce-version": "v1.30" }])
      await label(api, next, WARNINGS);
    await dryRunGives(api, r.pods, pod("p", risky), ({ body }) => body.message?.includes("v1.30"));

    const { template } = deployment("d", {}, { ...risky, restartPolicy: "Never" }).spec;
    const metadata = { name: "t" };
    await api.post(api.path(r.deployments), deployment("d", {}, risky), WARNINGS);
    await api.patch("merge", api.path(r.deployments, "d/scale"), { spec: { replicas: 2 } }, WARNINGS);
    await api.post(api.path(r.podTemplates), { metadata, template }, WARNINGS);
    await api.post(
      api.path(r.cronJobs),
      { metadata, spec: { schedule: "@daily", jobTemplate: { spec: { template } } } },
      WARNINGS,
    );
    await api.patch(
      "merge",
      api.path(r.pods, "a"),
      { metadata: { labels: { a: "1" } }, spec: { activeDeadlineSeconds: 9 } },
      WARNINGS,
    );
    await api.patch(
      "strategic",
      api.path(r.pods, "a"),
      { spec: { containers: [{ name: "main", image: "web:2" }] } },
      WARNINGS,
    );
    const debug = { name: "debug", image: "i", securityContext: { privileged: true } };
    await api.patch(
      "strategic",
      api.path(r.pods, "c/ephemeralcontainers"),
      { spec: { ephemeralContainers: [debug] } },
      WARNINGS,
    );
  },
};

export const scenarios = [...standards, modes];
