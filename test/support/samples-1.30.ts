import * as resources from "../../src/api/resources.ts";
import { nodeSelector, reservedFor } from "./samples/devices.ts";
import { sample } from "./samples/groups.ts";

/** Rich valid objects of `resource.k8s.io/v1alpha2`, which only the profile of Kubernetes 1.30 serves. */

const driverName = "gpu.example.com";
const parameters = { sharing: "time" };
const reference = { apiGroup: "gpu.example.com", kind: "Parameters", name: "large" };
const claimSpec = { resourceClassName: "gpu", parametersRef: reference };
const namedResources = { selector: 'attributes.quantity["memory"].isGreaterThan(quantity("1Gi"))' };

export const allAttributeTypes = [
  { name: "memory", quantity: "40Gi" },
  { name: "mig", bool: false },
  { name: "index", int: 0 },
  { name: "links", intSlice: { ints: [1, 2] } },
  { name: "model", string: "a100" },
  { name: "modes", stringSlice: { strings: ["fp16", "fp32"] } },
  { name: "firmware", version: "1.2.3" },
];

const structuredData = {
  vendorClassParameters: parameters,
  vendorClaimParameters: parameters,
  nodeName: "node-a",
  results: [{ vendorRequestParameters: parameters, namedResources: { name: "gpu-0" } }],
};

export const samplesOf130 = [
  sample(resources.resourceClasses, "gpu", {
    driverName,
    parametersRef: { ...reference, namespace: "default" },
    suitableNodes: nodeSelector,
    structuredParameters: true,
  }),
  sample(resources.resourceClaimsV1alpha2, "gpus", {
    spec: claimSpec,
    status: {
      driverName,
      allocation: {
        resourceHandles: [
          { driverName, structuredData },
          { driverName: "nic.example.com", data: "nic-0" },
        ],
        availableOnNodes: nodeSelector,
        shareable: true,
      },
      reservedFor,
    },
  }),
  sample(resources.resourceClaimsV1alpha2, "leaving", {
    spec: { resourceClassName: "gpu", allocationMode: "Immediate" },
    status: { driverName, allocation: {}, deallocationRequested: true },
  }),
  sample(resources.resourceClaimTemplatesV1alpha2, "gpus", {
    spec: { metadata: { labels: { team: "a" } }, spec: claimSpec },
  }),
  sample(resources.resourceClaimParameters, "large", {
    generatedFrom: reference,
    shareable: true,
    driverRequests: [
      { driverName, vendorParameters: parameters, requests: [{ vendorParameters: parameters, namedResources }] },
    ],
  }),
  sample(resources.resourceClassParameters, "large", {
    generatedFrom: { ...reference, namespace: "default" },
    vendorParameters: [{ driverName, parameters }],
    filters: [{ driverName, namedResources }],
  }),
  sample(resources.resourceSlicesV1alpha2, "on-node", {
    nodeName: "node-a",
    driverName,
    namedResources: { instances: [{ name: "gpu-0", attributes: allAttributeTypes }] },
  }),
  sample(resources.podSchedulingContexts, "trainer", {
    spec: { selectedNode: "node-a", potentialNodes: ["node-a", "node-b"] },
    status: { resourceClaims: [{ name: "gpu", unsuitableNodes: ["node-b"] }] },
  }),
];
