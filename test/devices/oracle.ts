/** The rules of allocation, written straight from the API's fields and sharing no code with the allocator. */
import { DRIVER } from "./objects.ts";

const idOf = ({ pool, device }) => `${pool}/${device}`;
const bare = (name) => name.replace(`${DRIVER}/`, "");

export function devicesOf(slices) {
  const all = slices.flatMap(({ spec }) =>
    spec.devices.map((device) => ({ ...device, spec, id: `${spec.pool.name}/${device.name}` })),
  );
  return new Map(all.map((device) => [device.id, device]));
}

function reaches({ spec }, node) {
  if (spec.nodeName) return spec.nodeName === node.name;
  return spec.allNodes || spec.nodeSelector.nodeSelectorTerms[0].matchExpressions[0].values.includes(node.labels.rack);
}

/** What a share takes of one capacity; NaN if the policy allows nothing that large. */
function rounded({ value, requestPolicy: policy }, asked) {
  if (asked === undefined) return Number(policy?.default ?? value);
  if (policy?.validValues) return policy.validValues.map(Number).find((valid) => valid >= asked) ?? NaN;
  if (!policy?.validRange) return asked;
  let amount = Number(policy.validRange.min);
  while (amount < asked) amount += Number(policy.validRange.step ?? 1);
  return amount > Number(policy.validRange.max ?? Infinity) ? NaN : amount;
}

/** Undefined if the device is not one that the request asks for. Selectors have the form `….kind == "a"`. */
function consumptionOf(request, device) {
  const kinds = (request.selectors ?? []).map(({ cel }) => /"(\w)"$/.exec(cel.expression)[1]);
  if (kinds.some((kind) => device.attributes.kind.string !== kind)) return undefined;
  const asked = Object.fromEntries(
    Object.entries(request.capacity?.requests ?? {}).map(([name, amount]) => [bare(name), Number(amount)]),
  );
  const offered = Object.fromEntries(
    Object.entries(device.capacity ?? {}).map(([name, capacity]) => [bare(name), capacity]),
  );
  if (Object.entries(asked).some(([name, amount]) => !(Number(offered[name]?.value) >= amount))) return undefined;
  if (!device.allowMultipleAllocations) return {};
  const taken = Object.entries(device.capacity ?? {}).map(([name, capacity]) => [
    name,
    rounded(capacity, asked[bare(name)]),
  ]);
  return taken.every(([name, amount]) => amount <= Number(device.capacity[name].value))
    ? Object.fromEntries(taken)
    : undefined;
}

const alternativesOf = ({ name, exactly, firstAvailable }) =>
  exactly ? [{ ...exactly, name }] : firstAvailable.map((sub) => ({ ...sub, name: `${name}/${sub.name}` }));
const matchesOf = (request, devices, nodes) =>
  [...devices.values()].filter(
    (device) => nodes.every((node) => reaches(device, node)) && consumptionOf(request, device),
  );

/** What is wrong with the results of one claim, for pods on these nodes. */
export function faultInClaim(spec, results, nodes, devices) {
  let accounted = 0;
  for (const request of spec.devices.requests) {
    const used = alternativesOf(request).filter(({ name }) => results.some((result) => result.request === name));
    if (used.length !== 1) return `${request.name} uses ${used.length} alternatives`;
    const [chosen] = used;
    const own = results.filter((result) => result.request === chosen.name);
    const matches = matchesOf(chosen, devices, nodes);
    accounted += own.length;
    if (own.length !== (chosen.count ?? matches.length)) return `${chosen.name} has the wrong count`;
    if (new Set(own.map(idOf)).size < own.length) return `${chosen.name} has a device twice`;
    for (const result of own) {
      const device = devices.get(idOf(result));
      if (!matches.includes(device)) return `${device.id} does not match ${chosen.name}`;
      if (device.taints && !chosen.tolerations) return `${device.id} is tainted`;
      if (Boolean(result.adminAccess) !== Boolean(chosen.adminAccess)) return "adminAccess is not as asked";
      if (result.adminAccess && results.filter((other) => idOf(other) === device.id).length > 1)
        return "admin device twice";
      const isShare = Boolean(device.allowMultipleAllocations) && !result.adminAccess;
      if (isShare !== (result.shareID !== undefined)) return "shareID is wrong";
      const expected = Object.entries(isShare ? consumptionOf(chosen, device) : {});
      if (expected.some(([name, amount]) => Number(result.consumedCapacity[name]) !== amount))
        return "wrong consumption";
    }
  }
  if (accounted !== results.length) return "stray results";
  for (const { requests, matchAttribute, distinctAttribute } of spec.devices.constraints ?? []) {
    const bound = results.filter(
      ({ request }) => !requests || requests.some((name) => [request, request.split("/")[0]].includes(name)),
    );
    const values = bound.map((result) =>
      JSON.stringify(devices.get(idOf(result)).attributes[bare(matchAttribute ?? distinctAttribute)]),
    );
    if (values.includes(undefined)) return "a device lacks a constraint's attribute";
    if (matchAttribute ? new Set(values).size > 1 : new Set(values).size < values.length)
      return "a constraint is broken";
  }
  return undefined;
}

/** What is overdrawn if all these results stand together. */
export function faultInUsage(results, devices) {
  const totals = new Map();
  const exceeds = (key, amount, limit) =>
    totals.set(key, (totals.get(key) ?? 0) + Number(amount)).get(key) > Number(limit);
  const paid = new Set();
  for (const result of results.filter(({ adminAccess }) => !adminAccess)) {
    const { id, spec, capacity, consumesCounters = [], allowMultipleAllocations } = devices.get(idOf(result));
    if (!allowMultipleAllocations && exceeds(id, 1, 1)) return `${id} is given twice`;
    for (const [name, amount] of Object.entries(result.consumedCapacity ?? {}))
      if (exceeds(`${id} ${name}`, amount, capacity[name].value)) return `${id} is out of ${name}`;
    for (const { counterSet, counters } of paid.has(id) ? [] : consumesCounters) {
      const limits = spec.sharedCounters.find(({ name }) => name === counterSet).counters;
      for (const [name, { value }] of Object.entries(counters))
        if (exceeds(`${spec.pool.name} ${counterSet} ${name}`, value, limits[name].value))
          return `${name} is overdrawn`;
    }
    paid.add(id);
  }
  return undefined;
}

function* subsets(items, size) {
  if (size === 0) return yield [];
  for (const [i, item] of items.entries())
    for (const rest of subsets(items.slice(i + 1), size - 1)) yield [item, ...rest];
}

export function* product([first, ...others]) {
  if (first === undefined) return yield [];
  for (const item of first) for (const rest of product(others)) yield [item, ...rest];
}

/** Every valid list of results for one claim, whatever is in use. */
export function waysToMeet(spec, nodes, devices) {
  const perRequest = spec.devices.requests.map((request) =>
    alternativesOf(request).flatMap((alternative) => {
      const matches = matchesOf(alternative, devices, nodes);
      const resultFor = (device) => ({
        request: alternative.name,
        driver: DRIVER,
        pool: device.spec.pool.name,
        device: device.name,
        adminAccess: alternative.adminAccess,
        ...(device.allowMultipleAllocations &&
          !alternative.adminAccess && {
            shareID: "share",
            consumedCapacity: Object.fromEntries(
              Object.entries(consumptionOf(alternative, device)).map(([name, amount]) => [name, String(amount)]),
            ),
          }),
      });
      return [...subsets(matches, alternative.count ?? matches.length)].map((chosen) => chosen.map(resultFor));
    }),
  );
  return [...product(perRequest)]
    .map((parts) => parts.flat())
    .filter((results) => !faultInClaim(spec, results, nodes, devices));
}

/** Every way to take one item from each list without overdrawing anything. */
export function* waysTogether([first, ...others], taken, devices) {
  if (first === undefined) return yield [];
  for (const results of first) {
    const next = [...taken, ...results];
    if (!faultInUsage(next, devices)) for (const rest of waysTogether(others, next, devices)) yield [results, ...rest];
  }
}
