import { applyMergePatch } from "../../../../src/api/patch/merge.ts";
import {
  endpointSlices,
  horizontalPodAutoscalers,
  horizontalPodAutoscalersV1,
  jobs,
  validatingAdmissionPolicies,
} from "../../../../src/api/resources.ts";
import { groupCases } from "../../../support/group-cases.ts";
import { groupSamples } from "../../../support/samples/groups.ts";
import { mutate } from "../mutations.ts";
import { UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const DRY = "?dryRun=All";

export const scenarioOfRules = ({ name, resource, object, rows }): Scenario => ({
  name: `rules of ${name}`,
  alone: !resource.namespaced,
  async run(api) {
    const path = api.path(resource, object.metadata.name);
    const send = ({ verb, patch }) => {
      const label = `${verb} ${JSON.stringify(patch).slice(0, 400)}`;
      return verb === "create"
        ? api.post(api.path(resource) + DRY, applyMergePatch(object, patch), { label })
        : api.patch("merge", `${path}${verb === "update" ? "" : `/${verb}`}${DRY}`, patch, { label });
    };
    for (const row of rows) if (row.verb === "create") await send(row);
    if (rows.every(({ verb }) => verb === "create")) return;
    await api.post(api.path(resource), object, UNCHECKED);
    for (const row of rows) if (row.verb !== "create" && !row.isLater) await send(row);
    await api.patch("merge", `${path}/status`, { status: object.status }, UNCHECKED);
    for (const row of rows) if (row.isLater) await send(row);
    await api.delete(path, { propagationPolicy: "Background" }, UNCHECKED);
  },
});

const written = groupCases.map(scenarioOfRules);

const autoscalerVersions: Scenario = {
  name: "an autoscaler through both versions",
  async run(api) {
    const { object } = groupSamples.find(({ resource }) => resource === horizontalPodAutoscalers);
    const [v1, v2] = [horizontalPodAutoscalersV1, horizontalPodAutoscalers].map((resource) =>
      api.path(resource, "web"),
    );
    const step = { pick: (body) => ({ ...body, metadata: body.metadata.annotations }) };
    await api.post(api.path(horizontalPodAutoscalers), object, step);
    await api.patch("merge", `${v2}/status`, { status: object.status }, step);
    await api.get(v1, step);
    await api.patch("merge", v1, { spec: { targetCPUUtilizationPercentage: 50 } }, step);
    await api.get(v2, step);
  },
};

const fieldSelectors: Scenario = {
  name: "field selectors outside core",
  async run(api) {
    const fields = ["status.successful", "status.replicas", "spec.signerName"];
    for (const resource of new Set(groupSamples.map((sample) => sample.resource)))
      for (const field of fields)
        await api.get(`${api.path(resource)}?fieldSelector=${field}=9`, { pick: ({ items }) => items });
  },
};

/** Seeded mutations may miss these known differences. */
const knownCorners: Scenario = {
  name: "sample corners",
  alone: true,
  async run(api) {
    const corners = [
      [validatingAdmissionPolicies, "spec.validations.0.expression", "1 +"],
      [horizontalPodAutoscalers, "spec.behavior.scaleUp.policies", []],
      [jobs, "spec.template.spec.hostnameOverride", "other"],
      [endpointSlices, "endpoints", []],
    ] as const;
    for (const [resource, place, value] of corners) {
      const { object } = groupSamples.find((sample) => sample.resource === resource);
      const label = `${place} = ${JSON.stringify(value)}`;
      await api.post(api.path(resource) + DRY, mutate(object, { label, path: place.split("."), value }), { label });
    }
    const { object } = groupSamples.find(({ resource }) => resource === endpointSlices);
    await api.post(api.path(endpointSlices), object, UNCHECKED);
    const step = {
      label: "deprecatedTopology set again",
      pick: ({ metadata: { generation } }) => ({ metadata: { generation } }),
    };
    await api.put(api.path(endpointSlices, object.metadata.name), object, step);
  },
};

export const scenarios = [...written, knownCorners, autoscalerVersions, fieldSelectors];
