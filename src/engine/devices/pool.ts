import { compileNodeSelector, type NodeMatcher } from "../../api/node-affinity.ts";
import type { CounterSets, Reach, SliceModel, TaintRule } from "../../model/devices/device.ts";
import type { Counter, Unit } from "./unit.ts";

/** The newest generation of one pool. */
export interface Pool {
  readonly id: string;
  /** None while it is faulty. */
  readonly units: readonly Unit[];
  readonly fault: string | undefined;
  /** The nodes that its slices name. */
  readonly nodes: ReadonlySet<string>;
  /** How its other slices choose nodes. */
  readonly farReaches: readonly NodeMatcher[];
}

type Counters = ReadonlyMap<string, ReadonlyMap<string, Counter>>;

const matcherOf = ({ node, nodeSelector }: Reach): NodeMatcher =>
  node === undefined ? compileNodeSelector(nodeSelector) : ({ name }) => name === node;

function countersOf(sets: CounterSets | undefined): Counters {
  const fresh = ([name, value]: [string, bigint]): [string, Counter] => [name, { name, value, used: 0n, rivals: 0 }];
  return new Map([...(sets ?? [])].map(([set, values]) => [set, new Map([...values].map(fresh))]));
}

/** Returns what is wrong with the slices, if anything is. */
function unitsOf(slices: readonly SliceModel[], rules: readonly TaintRule[]): Unit[] | string {
  const declared = slices.map(({ counterSets }) => countersOf(counterSets));
  const poolWide: Counters = new Map(declared.flatMap((sets) => [...sets]));
  const isOnOneNode = new Set(slices.flatMap(({ devices }) => devices.map(({ node }) => node))).size === 1;
  const units = new Map<string, Unit>();
  for (const [index, { devices }] of slices.entries()) {
    for (const model of devices) {
      if (units.has(model.name)) return `has two devices named ${model.name}`;
      const counters: Unit["counters"][number][] = [];
      for (const [set, amounts] of model.consumes ?? []) {
        for (const [name, amount] of amounts) {
          // In 1.34 a set belongs to its slice, and from 1.35 to the pool.
          const counter = (declared[index]?.get(set) ?? poolWide.get(set))?.get(name);
          if (counter === undefined) return `lacks the counter ${set}/${name} that ${model.name} consumes`;
          counter.rivals++;
          counters.push({ counter, amount });
        }
      }
      const ruled = rules.filter((rule) => rule.appliesTo(model)).map(({ taint }) => taint);
      const taints = [...(model.taints ?? []), ...ruled];
      const localTo = isOnOneNode || counters.length === 0 ? model.node : undefined;
      units.set(model.name, { model, taints, counters, localTo, reaches: matcherOf(model), usage: undefined });
    }
  }
  return [...units.values()];
}

export function poolOf(id: string, all: ReadonlyMap<string, SliceModel>, rules: readonly TaintRule[]): Pool {
  const newest = [...all.values()].reduce((most, { generation }) => Math.max(most, generation), -Infinity);
  const byName = [...all].sort(([a], [b]) => (a < b ? -1 : 1));
  const slices = byName.map(([, slice]) => slice).filter(({ generation }) => generation === newest);
  const odd = slices.find(({ sliceCount = slices.length }) => sliceCount !== slices.length);
  const units = odd ? `has ${slices.length} of its ${odd.sliceCount} slices` : unitsOf(slices, rules);
  const reaches = slices.flatMap((slice): readonly Reach[] => (slice.node === undefined ? slice.devices : [slice]));
  return {
    id,
    units: typeof units === "string" ? [] : units,
    fault: typeof units === "string" ? `pool ${id} ${units}` : undefined,
    nodes: new Set(reaches.flatMap(({ node }) => node ?? [])),
    farReaches: reaches.filter(({ node }) => node === undefined).map(matcherOf),
  };
}
