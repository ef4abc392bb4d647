import { STOCK_JOB_KINDS, resourceOf } from "../../src/model/job-kinds/table.ts";
import { namespace, podSpec } from "./manifests.ts";

export const [jobSets, pyTorchJobs, mpiJobs, rayJobs] = STOCK_JOB_KINDS.map(resourceOf);
export const rayClusters = resourceOf(STOCK_JOB_KINDS[3].through[0]);

/** A CRD that takes any fields. */
export const looseCrd = ({ group, version, kind, plural }) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind, plural },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

export const labelled = (name, spec) => ({
  metadata: { namespace, name, labels: { "berth.dev/queue": "default" } },
  spec,
});

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true },
];

/** For each stock kind, a job of three pods with these templates. */
export const threePods = (template = { spec: podSpec(8) }, suspend = true) => [
  {
    resource: jobSets,
    spec: {
      suspend,
      replicatedJobs: [
        { name: "a", template: { spec: { template } } },
        { name: "b", replicas: 2, template: { spec: { parallelism: 5, completions: 1, template } } },
      ],
    },
    ending: { conditions: [{ type: "Completed", status: "True" }] },
  },
  {
    resource: pyTorchJobs,
    spec: { runPolicy: { suspend }, pytorchReplicaSpecs: { Master: { template }, Worker: { replicas: 2, template } } },
    ending: { conditions: [{ type: "Succeeded", status: "True" }] },
  },
  {
    resource: mpiJobs,
    spec: {
      runPolicy: { suspend },
      mpiReplicaSpecs: { Launcher: { replicas: 1, template }, Worker: { replicas: 2, template } },
    },
    ending: { conditions: [{ type: "Failed", status: "True" }] },
  },
  {
    resource: rayJobs,
    spec: {
      suspend,
      shutdownAfterJobFinishes: true,
      rayClusterSpec: {
        headGroupSpec: { template },
        workerGroupSpecs: [
          { replicas: 0, minReplicas: 1, maxReplicas: 9, numOfHosts: 2, template },
          { replicas: 4, suspend: true, template },
        ],
      },
    },
    ending: { jobDeploymentStatus: "Complete" },
  },
];
