export const GPU = "nvidia.com/gpu";
export const namespace = "default";

export const podSpec = (gpus, more = {}) => ({
  schedulerName: "berth",
  restartPolicy: "Never",
  containers: [{ name: "main", image: "train", resources: { limits: { [GPU]: String(gpus) } } }],
  ...more,
});

export const pod = (name, gpus, { spec, ...metadata } = {}) => ({
  metadata: { namespace, name, ...metadata },
  spec: podSpec(gpus, spec),
});

export const gangPod = (gang, index, size, gpus, spec = {}) =>
  pod(`${gang}-${index}`, gpus, { annotations: { "berth.dev/gang": gang, "berth.dev/gang-size": String(size) }, spec });

export const plainJob = (name, pods, gpus, { podSpec: more, runFor = "60s", ...spec } = {}) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: {
    parallelism: pods,
    completions: pods,
    template: { metadata: { annotations: { "berth.dev/run-for": runFor } }, spec: podSpec(gpus, more) },
    ...spec,
  },
});

export const job = (name, pods, gpus, spec = {}) => ({
  ...plainJob(name, pods, gpus, { suspend: true, ...spec }),
  metadata: { namespace, name, labels: { "berth.dev/queue": "default" } },
});

export const jobItem = (name, pods, gpus, spec = {}) => ({
  completionstatus: "Complete",
  generictemplate: plainJob(name, pods, gpus, { podSpec: { schedulerName: undefined }, ...spec }),
});

export const wrapper = (name, items, spec = {}, metadata = {}) => ({
  apiVersion: "workload.codeflare.dev/v1beta1",
  kind: "AppWrapper",
  metadata: { namespace, name, ...metadata },
  spec: { resources: { GenericItems: items }, ...spec },
});

export function node(name, gpus = 8) {
  const size = { cpu: "64", memory: "512Gi", pods: "110", [GPU]: String(gpus) };
  return {
    metadata: { name, annotations: { "berth.dev/simulated": "true" } },
    status: { capacity: size, allocatable: size, conditions: [{ type: "Ready", status: "True" }] },
  };
}

export const range = (count) => Array.from({ length: count }, (_, i) => i);
