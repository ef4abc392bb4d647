/** Compares `berth up --kube-version 1.30` with kube-apiserver 1.30, in what the profile changes. */
import { cronJobs, pods, resourceSlicesV1alpha2 } from "../../../src/api/resources.ts";
import { casesOf130 } from "../../support/group-cases.ts";
import { samplesOf130 } from "../../support/samples-1.30.ts";
import { selectingSlices } from "./cases/devices.ts";
import { legacy } from "./cases/discovery.ts";
import { scenarioOfRules } from "./cases/groups.ts";
import { scenarioOf } from "./cases/samples.ts";
import { knownDifferences } from "./known-differences.ts";
import type { Scenario } from "./scenario.ts";
import { compareServers } from "./suite.ts";

const names = ({ resources }) => resources.map(({ name }) => name).toSorted();
const fieldsOf = (schemas, name) => Object.keys(schemas[name].properties).toSorted();

const discovery: Scenario = {
  name: "discovery",
  async run(api) {
    await api.get("/version", { pick: (version) => [Object.keys(version), version.minor] });
    await api.get("/apis/resource.k8s.io");
    await api.get("/apis/resource.k8s.io/v1alpha2", { pick: legacy });
    await api.get("/api/v1", { pick: (list) => names(list).includes("pods/resize") });
    for (const group of ["admissionregistration", "certificates", "networking", "storage"])
      await api.get(`/apis/${group}.k8s.io/v1`, { pick: names });
    const ofPods = ["PodResourceClaim", "ClaimSource", "ResourceClaim"].map((name) => `io.k8s.api.core.v1.${name}`);
    await api.get("/openapi/v2", { pick: ({ definitions }) => ofPods.map((name) => fieldsOf(definitions, name)) });
    await api.get("/openapi/v3/apis/batch/v1", {
      pick: ({ components }) => ofPods.map((name) => fieldsOf(components.schemas, name)),
    });
  },
};

const podShape: Scenario = {
  name: "the claims of pods and of their templates",
  async run(api) {
    const named = { resourceClaimName: "shared" };
    const templated = { resourceClaimTemplateName: "one-gpu" };
    const pick = ({ spec }) => (spec.jobTemplate?.spec.template.spec ?? spec).resourceClaims;
    for (const source of [
      named,
      templated,
      { ...named, ...templated },
      {},
      undefined,
      { resourceClaimName: "Not Valid" },
    ]) {
      const containers = [{ name: "main", image: "x", resources: { claims: [{ name: "gpu", request: "unknown" }] } }];
      const spec = { containers, restartPolicy: "Never", resourceClaims: [{ name: "gpu", source }] };
      const step = { pick, label: JSON.stringify({ source }) };
      const metadata = { name: "p" };
      await api.post(`${api.path(pods)}?dryRun=All`, { metadata, spec }, step);
      await api.post(
        `${api.path(cronJobs)}?dryRun=All`,
        { metadata, spec: { schedule: "@daily", jobTemplate: { spec: { template: { spec } } } } },
        step,
      );
    }
  },
};

const slice = samplesOf130.find(({ resource }) => resource === resourceSlicesV1alpha2).object;

compareServers({
  real: { version: "1.30.3" },
  berthFlags: ["--kube-version", "1.30"],
  scenarios: [
    discovery,
    podShape,
    selectingSlices(resourceSlicesV1alpha2, slice, [
      "nodeName=node-a",
      "nodeName=",
      "driverName=gpu.example.com",
      "spec.nodeName=a",
    ]),
    ...samplesOf130.map(scenarioOf),
    ...casesOf130.map(scenarioOfRules),
  ],
  knownDifferences,
});
