/** The selectors of Dynamic Resource Allocation: one environment for each generation of the API. */
import { parseQuantity } from "../api/quantity.ts";
import { parseSemver } from "../api/semver.ts";
import type { Device, DeviceAttribute } from "../api/types/resource-v1.ts";
import type { NamedResourcesAttribute, NamedResourcesInstance } from "../api/types/resource-v1alpha2.ts";
import * as cel from "./index.ts";

export { COST_LIMIT } from "./index.ts";

export interface Selector<Subject extends unknown[]> {
  /** The worst case. Kubernetes refuses a device selector for which it exceeds `COST_LIMIT`. */
  readonly maxCost: number;
  matches(...subject: Subject): boolean | Error;
}

export type DeviceSelector = Selector<[driver: string, device: Device]>;
export type NamedResourcesSelector = Selector<[instance: NamedResourcesInstance]>;

export interface SelectorOptions {
  /** False for an expression that is being written, which may use less than one that a server has accepted. */
  readonly isStored?: boolean;
}

const MAX_ENTRIES = 32;
const NO_ENTRIES = new cel.StringMap(new Map());

function byDomainType(item: cel.Type): cel.Type {
  const byId = cel.bounded(cel.mapType(cel.bounded(cel.STRING, 32), item), MAX_ENTRIES);
  return cel.bounded(cel.mapType(cel.bounded(cel.STRING, 63), byId), MAX_ENTRIES);
}

function structType(name: string, fields: Readonly<Record<string, cel.Type>>): cel.Type {
  const types = new Map(Object.entries(fields));
  return cel.objectType(name, (field) => types.get(field));
}

const DEVICE = structType("kubernetes.DRADevice", {
  driver: cel.bounded(cel.STRING, 63),
  allowMultipleAllocations: cel.BOOL,
  attributes: byDomainType(cel.bounded(cel.DYN, 64)),
  capacity: byDomainType(cel.QUANTITY),
});

const quantityValue = (text: string): cel.Value => new cel.QuantityValue(parseQuantity(text));

function versionValue(text: string): cel.Value {
  return new cel.SemverValue(parseSemver(text) ?? cel.fail(`${JSON.stringify(text)} is not a semantic version`));
}

function attributeValue({ int, bool, string, version }: DeviceAttribute): cel.Value {
  if (int !== undefined) return BigInt(int);
  if (version !== undefined) return versionValue(version);
  return bool ?? string ?? cel.fail("an attribute has no value");
}

/** A name without a domain is in the driver's. */
function byDomain<T>(
  driver: string,
  members: Readonly<Record<string, T>> = {},
  valueOf: (member: T) => cel.Value,
): cel.Value {
  const domains = new Map<string, Map<string, cel.Value>>();
  for (const [name, member] of Object.entries(members)) {
    const slash = name.indexOf("/");
    const domain = slash < 0 ? driver : name.slice(0, slash);
    domains.set(
      domain,
      (domains.get(domain) ?? new Map<string, cel.Value>()).set(name.slice(slash + 1), valueOf(member)),
    );
  }
  return new cel.StringMap(new Map([...domains].map(([domain, ids]) => [domain, new cel.StringMap(ids)])), NO_ENTRIES);
}

type Variables = Readonly<Record<string, cel.Value>>;

const deviceVariables = new WeakMap<Device, { readonly driver: string; readonly variables: Variables }>();

function variablesOfDevice(driver: string, device: Device): Variables {
  const known = deviceVariables.get(device);
  if (known?.driver === driver) return known.variables;
  const fields = new Map<string, cel.Value>([
    ["driver", driver],
    ["allowMultipleAllocations", device.allowMultipleAllocations ?? false],
    ["attributes", byDomain(driver, device.attributes, attributeValue)],
    ["capacity", byDomain(driver, device.capacity, ({ value }) => quantityValue(value))],
  ]);
  const variables = { device: new cel.StringMap(fields) };
  deviceVariables.set(device, { driver, variables });
  return variables;
}

type ReadAttribute = (attribute: NamedResourcesAttribute) => cel.Value | undefined;

/** The maps under `attributes`, one for each type of value. */
const NAMED_MAPS: readonly { readonly name: string; readonly type: cel.Type; readonly read: ReadAttribute }[] = [
  { name: "quantity", type: cel.QUANTITY, read: ({ quantity }) => quantity && quantityValue(quantity) },
  { name: "bool", type: cel.BOOL, read: ({ bool }) => bool },
  { name: "int", type: cel.INT, read: ({ int }) => (int === undefined ? undefined : BigInt(int)) },
  {
    name: "intslice",
    type: cel.listType(cel.INT),
    read: ({ intSlice }) => intSlice && (intSlice.ints ?? []).map(BigInt),
  },
  { name: "string", type: cel.STRING, read: ({ string }) => string },
  {
    name: "stringslice",
    type: cel.listType(cel.STRING),
    read: ({ stringSlice }) => stringSlice && (stringSlice.strings ?? []),
  },
  { name: "version", type: cel.SEMVER, read: ({ version }) => version && versionValue(version) },
];

const ATTRIBUTES = structType(
  "attributes",
  Object.fromEntries(NAMED_MAPS.map(({ name, type }) => [name, cel.mapType(cel.STRING, type)])),
);

const instanceVariables = new WeakMap<NamedResourcesInstance, Variables>();

function variablesOfInstance(instance: NamedResourcesInstance): Variables {
  const known = instanceVariables.get(instance);
  if (known) return known;
  const maps = NAMED_MAPS.map(({ name, read }) => {
    const values = new Map<string, cel.Value>();
    for (const attribute of instance.attributes ?? []) {
      const value = read(attribute);
      if (value !== undefined) values.set(attribute.name, value);
    }
    return [name, new cel.StringMap(values)] as const;
  });
  const variables = { attributes: new cel.StringMap(new Map(maps)) };
  instanceVariables.set(instance, variables);
  return variables;
}

function selectorOf<Subject extends unknown[]>(
  program: cel.Program,
  variablesOf: (...subject: Subject) => Variables,
): Selector<Subject> {
  return {
    maxCost: program.maxCost,
    matches(...subject) {
      try {
        const result = program.evaluate(variablesOf(...subject));
        if (typeof result === "boolean") return result;
        return new Error(
          result instanceof cel.EvalError ? result.message : `the result has type ${cel.typeNameOf(result)}, not bool`,
        );
      } catch (error) {
        if (error instanceof cel.EvalError) return new Error(error.message);
        throw error;
      }
    },
  };
}

/** For `resource.k8s.io/v1`. Throws if the text does not compile; a `CompileError` gives the line and column. */
export function compileDeviceSelector(text: string, { isStored = true }: SelectorOptions = {}): DeviceSelector {
  const program = cel.compile(text, { variables: { device: DEVICE }, hasBind: true, isStored });
  if (program.type.name !== "bool" && !cel.isDynamic(program.type))
    throw new Error(`must evaluate to bool or the unknown type, not ${cel.formatType(program.type)}`);
  return selectorOf(program, variablesOfDevice);
}

/** For the named resources of `resource.k8s.io/v1alpha2`. Throws as `compileDeviceSelector` does. */
export function compileNamedResourcesSelector(
  text: string,
  { isStored = true }: SelectorOptions = {},
): NamedResourcesSelector {
  const program = cel.compile(text, { variables: { attributes: ATTRIBUTES }, isStored });
  if (program.type.name !== "bool") throw new Error("must evaluate to bool");
  return selectorOf(program, variablesOfInstance);
}
