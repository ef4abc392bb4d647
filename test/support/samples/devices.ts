import * as resources from "../../../src/api/resources.ts";
import { sample } from "./groups.ts";

/** Rich valid objects of `resource.k8s.io` as Kubernetes 1.34 serves it, with every gate of DRA on. */

const TIME = "2026-01-02T03:04:05Z";
const driver = "gpu.example.com";
const selectors = [{ cel: { expression: `device.driver == "${driver}"` } }];
const opaque = { driver, parameters: { sharing: "time" } };
const tolerations = [{ key: "example.com/hot", value: "yes", effect: "NoExecute", tolerationSeconds: 30 }];
const taint = { key: "example.com/hot", value: "yes", effect: "NoExecute", timeAdded: TIME };
const binding = { bindingConditions: ["Attached"], bindingFailureConditions: ["AttachFailed"] };
const share = { driver, pool: "rack/a", device: "gpu-0", shareID: "0f8fad5b-d9cb-469f-a165-70867728950e" };
export const nodeSelector = {
  nodeSelectorTerms: [{ matchExpressions: [{ key: "rack", operator: "In", values: ["a"] }] }],
};
export const reservedFor = [{ resource: "pods", name: "trainer", uid: "trainer-uid" }];

const claimSpec = {
  devices: {
    requests: [
      {
        name: "gpu",
        exactly: {
          deviceClassName: "gpu",
          selectors,
          count: 2,
          tolerations,
          capacity: { requests: { memory: "1Gi" } },
        },
      },
      {
        name: "link",
        firstAvailable: [{ name: "fast", deviceClassName: "nic", selectors, allocationMode: "All", tolerations }],
      },
    ],
    constraints: [
      { requests: ["gpu", "link/fast"], matchAttribute: `${driver}/numa` },
      { distinctAttribute: `${driver}/uuid` },
    ],
    config: [{ requests: ["gpu"], opaque }],
  },
};

const pool = { name: "rack/a", generation: 1, resourceSliceCount: 1 };
const counters = { memory: { value: "40Gi" } };

export const deviceSamples = [
  sample(resources.deviceClasses, "gpu", {
    spec: { selectors, config: [{ opaque }], extendedResourceName: "example.com/gpu" },
  }),
  sample(resources.resourceClaims, "gpus", {
    spec: claimSpec,
    status: {
      allocation: {
        devices: {
          results: [{ request: "gpu", ...share, ...binding, tolerations, consumedCapacity: { memory: "1Gi" } }],
          config: [{ source: "FromClaim", requests: ["gpu"], opaque }],
        },
        nodeSelector,
        allocationTimestamp: TIME,
      },
      reservedFor,
      devices: [
        {
          ...share,
          conditions: [{ type: "Attached", status: "True", reason: "Done", message: "", lastTransitionTime: TIME }],
          data: { slot: 3 },
          networkData: { interfaceName: "net1", ips: ["192.0.2.5/24"], hardwareAddress: "02:00:00:00:00:01" },
        },
      ],
    },
  }),
  sample(resources.resourceClaimTemplates, "gpus", {
    spec: { metadata: { labels: { team: "a" }, annotations: { note: "b" } }, spec: claimSpec },
  }),
  sample(resources.resourceSlices, "on-node", {
    spec: {
      driver,
      pool,
      nodeName: "node-a",
      sharedCounters: [{ name: "gpu-0", counters }],
      devices: [
        {
          name: "gpu-0",
          attributes: {
            numa: { int: 0 },
            mig: { bool: true },
            "example.com/model": { string: "a100" },
            firmware: { version: "1.2.3" },
          },
          capacity: { memory: { value: "40Gi" } },
          consumesCounters: [{ counterSet: "gpu-0", counters }],
          taints: [taint],
          bindsToNode: true,
          ...binding,
        },
      ],
    },
  }),
  sample(resources.resourceSlices, "shared", {
    spec: {
      driver,
      pool,
      perDeviceNodeSelection: true,
      devices: [
        {
          name: "nic-0",
          nodeSelector,
          allowMultipleAllocations: true,
          capacity: {
            bandwidth: {
              value: "100",
              requestPolicy: { default: "4", validRange: { min: "2", max: "50", step: "2" } },
            },
            queues: { value: "8", requestPolicy: { default: "1", validValues: ["1", "4"] } },
          },
        },
      ],
    },
  }),
  sample(resources.resourceSlices, "on-rack", { spec: { driver, pool, nodeSelector } }),
  sample(resources.deviceTaintRules, "hot", {
    spec: { deviceSelector: { deviceClassName: "gpu", driver, pool: "rack/a", device: "gpu-0", selectors }, taint },
  }),
];
