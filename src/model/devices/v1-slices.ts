/** The devices of resource.k8s.io/v1, and the rules that taint them. */
import { stringifyJson } from "../../api/codec/json.ts";
import { compileTaintRule } from "../../api/device-taint-rules.ts";
import { getOwn } from "../../api/json.ts";
import { parseQuantity } from "../../api/quantity.ts";
import type { Counter, Device, DeviceAttribute, DeviceClass, ResourceSlice } from "../../api/types/resource-v1.ts";
import type { DeviceTaintRule } from "../../api/types/resource-v1alpha3.ts";
import type { Catalog } from "../template.ts";
import { nanosOf } from "./capacity.ts";
import {
  type CounterSets,
  deviceId,
  type DeviceModel,
  qualified,
  type SliceModel,
  type TaintRule,
  type Traits,
} from "./device.ts";
import { fieldsReadBy, type FieldsRead } from "./fields-read.ts";
import { interner, type Interner } from "../../api/memo.ts";
import { evaluatorOf, type Selectors } from "./selectors.ts";

type Verdicts = Interner<boolean | Error>;

const NEIGHBOURHOOD = /(^|\/)(numa\w*|pcieRoot)$/i;

function textOf(attribute: DeviceAttribute | undefined): string | undefined {
  if (attribute === undefined) return undefined;
  const { int, bool, string, version } = attribute;
  if (int !== undefined) return `int ${int}`;
  if (bool !== undefined) return `bool ${bool}`;
  return version === undefined ? `string ${string}` : `version ${version}`;
}

function capacitiesOf(driver: string, capacity: NonNullable<Device["capacity"]>): Traits["capacities"] {
  const entries = Object.entries(capacity).map(([name, { value, requestPolicy: policy }]) => {
    const { nanos, format } = parseQuantity(value);
    return [qualified(driver, name), { name, nanos, format, policy }] as const;
  });
  return new Map(entries);
}

function counterSetsOf(sets: readonly (readonly [string, Readonly<Record<string, Counter>>])[]): CounterSets {
  const sums = new Map<string, Map<string, bigint>>();
  for (const [set, counters] of sets) {
    const amounts = sums.get(set) ?? new Map<string, bigint>();
    for (const [name, { value }] of Object.entries(counters))
      amounts.set(name, (amounts.get(name) ?? 0n) + nanosOf(value));
    sums.set(set, amounts);
  }
  return sums;
}

export function sliceReader({ compileDeviceSelector }: Selectors): (slice: ResourceSlice) => SliceModel {
  const evaluate = evaluatorOf(compileDeviceSelector);
  const intern = interner<Traits>(4096);
  const internCapacities = interner<Traits["capacities"]>(1024);

  const memoryOf = interner<{ fields: FieldsRead | undefined; verdicts: Verdicts }>(1024);

  function verdictOf(expression: string, traits: Traits, device: Device): boolean | Error {
    const { fields, verdicts } = memoryOf(expression, () => ({
      fields: fieldsReadBy(expression),
      verdicts: interner(1024),
    }));
    const run = (): boolean | Error => evaluate(expression, traits.driver, device);
    if (fields === undefined) return run();
    const attributes = fields.attributes.map((name) => traits.attributeOf(name));
    const capacities = fields.capacities.map((name) => `${traits.capacities.get(name)?.nanos}`);
    return verdicts(JSON.stringify([traits.driver, traits.isShared, attributes, capacities]), run);
  }

  function traitsOf(driver: string, device: Device): Traits {
    const { attributes = {}, capacity = {} } = device;
    const neighbour = Object.keys(attributes).find((name) => NEIGHBOURHOOD.test(name));
    const traits: Traits = {
      driver,
      attributeOf(name) {
        const bare = name.startsWith(driver) && name[driver.length] === "/" ? name.slice(driver.length + 1) : name;
        return textOf(getOwn(attributes, name) ?? getOwn(attributes, bare));
      },
      capacities: internCapacities(JSON.stringify([driver, capacity]), () => capacitiesOf(driver, capacity)),
      isShared: device.allowMultipleAllocations ?? false,
      neighbourhood: neighbour && textOf(attributes[neighbour]),
      evaluate: (expression) => verdictOf(expression, traits, device),
    };
    return traits;
  }

  return ({ spec }) => {
    const { driver, pool } = spec;
    const devices = (spec.devices ?? []).map((device): DeviceModel => {
      const { name, attributes, capacity, allowMultipleAllocations, consumesCounters } = device;
      const { nodeName, nodeSelector } = spec.perDeviceNodeSelection ? device : spec;
      const key = stringifyJson([driver, attributes ?? {}, capacity ?? {}, allowMultipleAllocations ?? false]);
      return {
        id: deviceId(driver, pool.name, name),
        pool: pool.name,
        name,
        node: nodeName || undefined,
        nodeSelector,
        traits: intern(key, () => traitsOf(driver, device)),
        consumes: consumesCounters && counterSetsOf(consumesCounters.map((use) => [use.counterSet, use.counters])),
        taints: device.taints,
        bindsToNode: device.bindsToNode,
        bindingConditions: device.bindingConditions,
        bindingFailureConditions: device.bindingFailureConditions,
      };
    });
    return {
      poolId: `${driver}/${pool.name}`,
      generation: Number(pool.generation ?? 0),
      sliceCount: Number(pool.resourceSliceCount),
      node: spec.nodeName || undefined,
      nodeSelector: spec.nodeSelector,
      devices,
      counterSets: counterSetsOf((spec.sharedCounters ?? []).map((set) => [set.name, set.counters])),
    };
  };
}

/** An expression that fails on a device does not select it. */
export function taintRuleOf(rule: DeviceTaintRule, classes: Catalog<DeviceClass>): TaintRule {
  const matches = compileTaintRule(rule, classes);
  return {
    taint: rule.spec.taint,
    appliesTo: ({ traits, pool, name }) =>
      matches({ driver: traits.driver, pool, device: name }, (expression) => traits.evaluate(expression) === true),
  };
}
