import { namespaces, pods, resourceClaims, resourceSlices } from "../../../../src/api/resources.ts";
import { deviceSamples } from "../../../support/samples/devices.ts";
import { TABLE, UNCHECKED } from "../objects.ts";
import type { Scenario } from "../scenario.ts";

const DRY = "?dryRun=All";
const names = ({ items }) => items.map(({ metadata }) => metadata.name);

/** Lists slices by each field, and by one that cannot be selected on. */
export const selectingSlices = (resource, slice, selectors: string[]): Scenario => ({
  name: `resource.k8s.io/${resource.version}: selecting slices`,
  alone: true,
  async run(api) {
    await api.post(api.path(resource), slice, UNCHECKED);
    for (const selector of selectors) await api.get(`${api.path(resource)}?fieldSelector=${selector}`, { pick: names });
    await api.delete(api.path(resource, slice.metadata.name), undefined, UNCHECKED);
  },
});

export const scenarios: Scenario[] = [
  selectingSlices(resourceSlices, deviceSamples.find(({ resource }) => resource === resourceSlices).object, [
    "spec.nodeName=node-a",
    "spec.nodeName=",
    "spec.driver=gpu.example.com",
    "spec.pool.name=a",
  ]),
  {
    name: "resource.k8s.io: a claim with admin access, from creation to deletion",
    async run(api) {
      const path = api.path(resourceClaims, "admin");
      const requests = [{ name: "all", exactly: { deviceClassName: "gpu", adminAccess: true } }];
      const claim = { metadata: { name: "admin", finalizers: ["example.com/hold"] }, spec: { devices: { requests } } };
      const label = (value) =>
        api.patch(
          "merge",
          api.path(namespaces, api.namespace),
          { metadata: { labels: { "resource.kubernetes.io/admin-access": value } } },
          UNCHECKED,
        );
      const setStatus = (status) => api.patch("merge", `${path}/status`, { status });
      const table = () => api.get(`${path}?includeObject=None`, { accept: TABLE });
      const results = [{ request: "all", driver: "gpu.example.com", pool: "a", device: "gpu-0", adminAccess: true }];
      const consumer = (name) => ({ resource: "pods", name, uid: name });
      await label("True");
      await api.post(api.path(resourceClaims), claim);
      await label("true");
      await api.post(api.path(resourceClaims), claim);
      await setStatus({ allocation: { devices: { results } } });
      await label(null);
      await api.patch("merge", path, { metadata: { labels: { a: "b" } } });
      await setStatus({ reservedFor: [consumer("a")] });
      await api.delete(path);
      await table();
      await setStatus({ reservedFor: [consumer("a"), consumer("b")] });
      await setStatus({ reservedFor: null, allocation: null });
      await table();
    },
  },
  {
    name: "resource.k8s.io: the claim for a pod's extended resources",
    async run(api) {
      const containers = [{ name: "main", image: "x", resources: { limits: { "example.com/gpu": "1" } } }];
      await api.post(api.path(pods), { metadata: { name: "p" }, spec: { containers } }, UNCHECKED);
      const mapping = { containerName: "main", resourceName: "example.com/gpu", requestName: "r0" };
      const statuses = [
        [mapping],
        [],
        [mapping, mapping],
        [mapping, { ...mapping, requestName: "r1" }],
        [{ ...mapping, containerName: "other" }],
        [{ ...mapping, resourceName: "example.com/other" }],
        [{ ...mapping, requestName: "Not Valid" }],
      ].map((requestMappings) => ({ resourceClaimName: "made", requestMappings }));
      for (const extendedResourceClaimStatus of [...statuses, { ...statuses[0], resourceClaimName: "Not Valid" }]) {
        const step = {
          pick: ({ status }) => status.extendedResourceClaimStatus,
          label: JSON.stringify(extendedResourceClaimStatus),
        };
        await api.patch("merge", api.path(pods, `p/status${DRY}`), { status: { extendedResourceClaimStatus } }, step);
      }
    },
  },
];
