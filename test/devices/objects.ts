export const DRIVER = "gpu.example.com";
export const namespace = "default";
export const range = (count) => Array.from({ length: count }, (_, i) => i);

const mapValues = (object, change) =>
  object && Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const typed = (value) => ({ [{ number: "int", boolean: "bool", string: "string" }[typeof value]]: value });
export const amounts = (values) =>
  mapValues(values, (value) => (typeof value === "object" ? value : { value: `${value}` }));
const selectorsOf = (expressions) => expressions?.map((expression) => ({ cel: { expression } }));

/** `consumes` is by counter, of the set `set`. */
export const device = (name, { attributes, capacity, isShared, consumes, set = "set", ...rest } = {}) => ({
  name,
  attributes: mapValues(attributes, typed),
  capacity: amounts(capacity),
  allowMultipleAllocations: isShared,
  consumesCounters: consumes && [{ counterSet: set, counters: amounts(consumes) }],
  ...rest,
});

export const gpus = (count, more = () => ({})) =>
  range(count).map((i) => device(`gpu-${i}`, { attributes: { numa: i >> 2, index: i }, ...more(i) }));

/** `where` is a node's name, or the fields that choose nodes. */
export function slice(
  where,
  devices,
  { counters, name = typeof where === "string" ? where : "fabric", pool, ...spec } = {},
) {
  return {
    metadata: { name },
    spec: {
      driver: DRIVER,
      pool: { name, generation: 1, resourceSliceCount: 1, ...pool },
      ...(typeof where === "string" ? { nodeName: where } : where),
      devices,
      sharedCounters:
        counters && Object.entries(counters).map(([set, values]) => ({ name: set, counters: amounts(values) })),
      ...spec,
    },
  };
}

export const deviceClass = (name = "gpu", spec = {}) => ({
  metadata: { name },
  spec: { selectors: selectorsOf([`device.driver == "${DRIVER}"`]), ...spec },
});

export const attribute = (name) => `device.attributes["${DRIVER}"].${name}`;

/** `count` may be "All". */
export const asking = ({ count = 1, where, capacity, ...rest } = {}) => ({
  deviceClassName: "gpu",
  ...(count === "All" ? { allocationMode: "All" } : { allocationMode: "ExactCount", count }),
  selectors: selectorsOf(where && [where].flat()),
  capacity: capacity && { requests: mapValues(capacity, String) },
  ...rest,
});

/** Requests are named r0, r1…; a list is a firstAvailable of s0, s1… */
export const claimSpec = (requests, more = {}) => ({
  devices: {
    requests: requests.map((request, i) => ({
      name: `r${i}`,
      ...(Array.isArray(request)
        ? { firstAvailable: request.map((sub, j) => ({ name: `s${j}`, ...asking(sub) })) }
        : { exactly: asking(request) }),
    })),
    ...more,
  },
});

export const match = (name, requests) => ({ matchAttribute: `${DRIVER}/${name}`, requests });
export const distinct = (name, requests) => ({ distinctAttribute: `${DRIVER}/${name}`, requests });

export const claim = (name, requests = [{}], more = {}) => ({
  metadata: { namespace, name },
  spec: claimSpec(requests, more),
});
export const template = (name, requests = [{}], more = {}) => ({
  metadata: { namespace, name },
  spec: { spec: claimSpec(requests, more) },
});

/** A name that starts with `=` is a claim's, and any other a template's. */
export const claiming = (...names) => ({
  resourceClaims: names.map((name, i) => ({
    name: `c${i}`,
    ...(name.startsWith("=") ? { resourceClaimName: name.slice(1) } : { resourceClaimTemplateName: name }),
  })),
});
