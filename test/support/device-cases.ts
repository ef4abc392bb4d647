/** Limits and rules across fields in `resource.k8s.io`, as rows of the kind that `group-cases.ts` describes. */

const driver = "gpu.example.com";
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const keyed = (count, value, prefix = "k") => Object.fromEntries(times(count, (i) => [`${prefix}${i}`, value]));
const cel = (expression) => [{ cel: { expression } }];
const consumers = (count) => ({
  status: { reservedFor: times(count, (i) => ({ resource: "pods", name: `p${i}`, uid: `u${i}` })) },
});

const claim = (devices) => ({ spec: { devices: { constraints: null, config: null, ...devices } } });
const exactly = (more) => claim({ requests: [{ name: "gpu", exactly: { deviceClassName: "gpu", ...more } }] });
const selecting = (expression) => exactly({ selectors: cel(expression) });
const alternatives = (count) =>
  claim({
    requests: [{ name: "gpu", firstAvailable: times(count, (i) => ({ name: `s${i}`, deviceClassName: "gpu" })) }],
  });
const requests = (count) =>
  claim({ requests: times(count, (i) => ({ name: `r${i}`, exactly: { deviceClassName: "gpu" } })) });
const result = (more) => ({ request: "gpu", driver, pool: "a", device: "gpu-0", ...more });
const allocated = (results, more = {}) => ({ status: { allocation: { devices: { results } }, ...more } });
const reported = (more) => allocated([result()], { devices: [{ driver, pool: "a", device: "gpu-0", ...more }] });
const configs = (count) => ({
  status: {
    allocation: {
      devices: { config: times(count, () => ({ source: "FromClass", opaque: { driver, parameters: {} } })) },
    },
  },
});
const REQUEST = "spec.devices.requests[0].exactly";
const EXPRESSION = `${REQUEST}.selectors[0].cel.expression`;
const nested = (depth) => `${"[0,1,2,3,4,5,6,7,8,9].all(x, ".repeat(depth)}true${")".repeat(depth)}`;

const device = (more) => ({ spec: { devices: [{ name: "gpu-0", ...more }] } });
const policy = (requestPolicy) =>
  device({ allowMultipleAllocations: true, capacity: { memory: { value: "100", requestPolicy } } });
const POLICY = "spec.devices[0].capacity[memory].requestPolicy";
const ONE = { value: "1" };
const consuming = (devices, count) => ({
  spec: {
    sharedCounters: [{ name: "set", counters: keyed(32, ONE) }],
    devices: times(devices, (i) => ({
      name: `d${i}`,
      consumesCounters: [{ counterSet: "set", counters: keyed(count, ONE) }],
    })),
  },
});

export const DEVICE_ROWS = {
  "ResourceClaim gpus": [
    ["create", requests(32), ""],
    ["create", requests(33), "TooMany spec.devices.requests"],
    ["create", alternatives(8), ""],
    ["create", alternatives(9), "TooMany spec.devices.requests[0].firstAvailable"],
    ["create", exactly({ selectors: times(33, () => cel("true")[0]) }), `TooMany ${REQUEST}.selectors`],
    ["create", exactly({ tolerations: times(17, () => ({ operator: "Exists" })) }), ""],
    ["create", exactly({ allocationMode: "All", count: 1 }), `Invalid ${REQUEST}.count`],
    ["create", exactly({ adminAccess: true }), "Forbidden spec.devices.requests[0].adminAccess"],
    ["create", selecting(`true${" ".repeat(10_236)}`), ""],
    ["create", selecting(`true${" ".repeat(10_237)}`), `TooLong ${EXPRESSION}`],
    ["create", selecting("device.drive == 'a'"), `Invalid ${EXPRESSION}`],
    ["create", selecting("device.driver"), `Invalid ${EXPRESSION}`],
    ["create", selecting("device.attributes['a'].b"), ""],
    ["create", selecting("device.allowMultipleAllocations"), ""],
    ["create", selecting("device.capacity['a'].b > quantity('1')"), `Invalid ${EXPRESSION}`],
    ["create", selecting("[2, 1].sort() == [1, 2]"), `Invalid ${EXPRESSION}`],
    ["create", selecting("device.attributes['a'].b.lowerAscii().matches('^a.*100')"), ""],
    ["create", selecting("device.attributes.all(d, device.attributes[d].all(k, k.contains(d)))"), ""],
    ["create", selecting(nested(5)), ""],
    ["create", selecting(nested(6)), `Forbidden ${EXPRESSION}`],
    ["create", selecting(`${"device.attributes.all(d, ".repeat(3)}true)))`), ""],
    ["create", selecting(`${"device.attributes.all(d, ".repeat(4)}true))))`), `Forbidden ${EXPRESSION}`],
    [
      "create",
      claim({ constraints: times(33, () => ({ matchAttribute: "a/b" })) }),
      "TooMany spec.devices.constraints",
    ],
    ["create", claim({ constraints: [{ matchAttribute: "a/b", distinctAttribute: "a/c" }] }), ""],
    ["create", claim({ constraints: [{ matchAttribute: "a/b/c" }] }), ""],
    [
      "create",
      claim({ constraints: [{ matchAttribute: "a/b", requests: ["link/slow"] }] }),
      "Invalid spec.devices.constraints[0].requests[0]",
    ],
    [
      "create",
      claim({ config: [{ opaque: { driver, parameters: { a: "x".repeat(10_240) } } }] }),
      "TooLong spec.devices.config[0].opaque.parameters",
    ],
    ["update", exactly(), "Invalid spec"],
    ["status", consumers(1), "Forbidden status.reservedFor"],
    ["status", allocated(times(33, (i) => result({ device: `d${i}` }))), "TooMany status.allocation.devices.results"],
    [
      "status",
      allocated([result({ adminAccess: true })]),
      "Forbidden status.allocation.devices.results[0].adminAccess",
    ],
    ["status", allocated([result({ request: "link/fast" })]), ""],
    ["status", configs(64), ""],
    ["status", configs(65), "TooMany status.allocation.devices.config"],
    ["status", reported({ networkData: { ips: ["2001:DB8::1/64"] } }), "Invalid status.devices[0].networkData.ips[0]"],
    [
      "status",
      reported({ networkData: { ips: times(17, (i) => `10.0.0.${i}/8`) } }),
      "TooMany status.devices[0].networkData.ips",
    ],
    [
      "status",
      reported({ networkData: { interfaceName: "x".repeat(257) } }),
      "TooLong status.devices[0].networkData.interfaceName",
    ],
    ["later status", consumers(256), ""],
    ["later status", consumers(257), "TooMany status.reservedFor"],
    ["later status", { status: { allocation: null, reservedFor: null } }, ""],
    ["later status", { status: { allocation: { nodeSelector: null } } }, "Invalid status.allocation"],
    ["later status", { metadata: { labels: { a: "b" }, finalizers: ["example.com/a"] } }, ""],
  ],
  "ResourceSlice on-node": [
    ["create", consuming(128, 8), ""],
    ["create", consuming(129, 1), "TooMany spec.devices"],
    ["create", consuming(33, 32), "Invalid spec.devices"],
    [
      "create",
      { spec: { devices: null, sharedCounters: [{ name: "set", counters: keyed(33, ONE) }] } },
      "Invalid spec.sharedCounters",
    ],
    ["create", device({ attributes: keyed(16, { int: 1 }), capacity: keyed(16, ONE, "c") }), ""],
    ["create", device({ attributes: keyed(17, { int: 1 }), capacity: keyed(16, ONE, "c") }), "Invalid spec.devices[0]"],
    [
      "create",
      device({ attributes: { a: { string: "x".repeat(65) } } }),
      "TooLong spec.devices[0].attributes[a].string",
    ],
    ["create", device({ attributes: { a: { version: "v1.0.0" } } }), "Invalid spec.devices[0].attributes[a].version"],
    [
      "create",
      device({ attributes: { ["a".repeat(33)]: { int: 1 } } }),
      `TooLong spec.devices[0].attributes[${"a".repeat(33)}]`,
    ],
    [
      "create",
      device({ taints: times(5, (i) => ({ key: `k${i}`, effect: "NoSchedule" })) }),
      "TooMany spec.devices[0].taints",
    ],
    [
      "create",
      device({ bindingConditions: times(5, (i) => `C${i}`), bindingFailureConditions: ["F"] }),
      "TooMany spec.devices[0].bindingConditions",
    ],
    [
      "create",
      device({ bindingConditions: ["A"], bindingFailureConditions: ["A"] }),
      "Invalid spec.devices[0].bindingFailureConditions[0]",
    ],
    ["create", policy({ default: "1", validValues: times(11, (i) => `${i}`) }), `TooMany ${POLICY}.validValues`],
    ["create", policy({ default: "1", validValues: ["2", "1"] }), `Invalid ${POLICY}.validValues[1]`],
    ["create", policy({ default: "3", validRange: { min: "2", step: "2" } }), `Invalid ${POLICY}.validRange.step`],
    ["create", policy({ default: "2", validRange: { min: "2", step: "-1" } }), `Invalid ${POLICY}.validRange.step`],
    ["create", policy({ default: "101" }), ""],
    ["create", { spec: { devices: [] } }, ""],
    ["update", { spec: { pool: { name: "other" } } }, "Invalid spec.pool.name"],
    ["update", { spec: { pool: { generation: 2 }, devices: null } }, ""],
  ],
};

const requesting = (selector) => ({
  driverRequests: [{ driverName: driver, requests: [{ namedResources: { selector } }] }],
});
const SELECTOR = "driverRequests[0].requests[0].namedResources.selector";
const handles = (resourceHandles) => ({ status: { driverName: driver, allocation: { resourceHandles } } });

export const DEVICE_ROWS_OF_130 = {
  "ResourceClaim gpus": [
    ["update", { spec: { allocationMode: "Immediate" } }, "Invalid spec"],
    ["status", { status: { allocation: {} } }, "Required status.driverName"],
    ["status", { status: { deallocationRequested: true } }, "Forbidden status"],
    [
      "status",
      { status: { driverName: driver, allocation: {}, ...consumers(2).status } },
      "Forbidden status.reservedFor",
    ],
    ["status", handles(times(33, () => ({ driverName: driver }))), "TooLong status.allocation.resourceHandles"],
    [
      "status",
      handles([{ driverName: driver, data: "x".repeat(16_385) }]),
      "TooLong status.allocation.resourceHandles[0].data",
    ],
    ["later status", consumers(32), ""],
    ["later status", consumers(33), "TooLong status.reservedFor"],
    ["later status", { status: { deallocationRequested: true } }, "Forbidden status.deallocationRequested"],
    ["later status", { metadata: { labels: { a: "b" }, finalizers: ["example.com/a"] } }, ""],
  ],
  "ResourceClaim leaving": [
    ["later status", consumers(1), "Forbidden status.reservedFor"],
    ["later status", { status: { deallocationRequested: false } }, "Forbidden status.deallocationRequested"],
    ["later status", { status: { deallocationRequested: false, allocation: null } }, ""],
  ],
  "ResourceClaimParameters large": [
    ["create", requesting("attributes.int['a'] in attributes.intslice['b'] && attributes.bool['c']"), ""],
    ["create", requesting("attributes.stringslice['a'].exists(s, s == attributes.string['b'].lowerAscii())"), ""],
    ["create", requesting("attributes.version['a'].isLessThan(semver('1.0.0'))"), ""],
    ["create", requesting(nested(6)), ""],
    ["create", requesting("attributes.string['a']"), `Invalid ${SELECTOR}`],
    ["create", requesting("attributes.float['a'] > 1.0"), `Invalid ${SELECTOR}`],
    ["create", requesting("device.driver == 'a'"), `Invalid ${SELECTOR}`],
    ["create", requesting("cel.bind(a, true, a)"), `Invalid ${SELECTOR}`],
  ],
  "PodSchedulingContext trainer": [
    ["create", { spec: { potentialNodes: times(128, (i) => `n${i}`) } }, ""],
    ["create", { spec: { potentialNodes: times(129, (i) => `n${i}`) } }, "TooLong spec.potentialNodes"],
    ["status", { metadata: { labels: { a: "b" } } }, ""],
  ],
};
