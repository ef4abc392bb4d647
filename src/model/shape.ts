import { interner, memoize } from "../api/memo.ts";
import { podRequests } from "../api/pod-resources.ts";
import { quantityOf } from "../api/quantity.ts";
import type { Container, PodSpec } from "../api/types/core-v1.ts";
import { type Amounts, amountsOf } from "./amounts.ts";
import { type Constraints, constraintsOf, narrowed } from "./constraints.ts";
import type { ClaimUse } from "./devices/claim.ts";
import type { ClaimsReading } from "./devices/reading.ts";
import { type TopologyRules, topologyRulesOf } from "./topology/rules.ts";
import type { Identity } from "./topology/selection.ts";
import type { VolumesReading } from "./topology/volumes.ts";

/** What one pod needs of a node. Pods of one shape are interchangeable. */
export interface Shape {
  /** Equal for equal shapes. */
  readonly key: string;
  readonly requests: Amounts;
  readonly constraints: Constraints;
  readonly claims: readonly ClaimUse[];
  readonly topology: TopologyRules | undefined;
}

const NO_CLAIMS: readonly ClaimUse[] = [];
const internShape = interner<Shape>(4096);

export function makeShape(
  requests: Amounts,
  constraints: Constraints,
  claims = NO_CLAIMS,
  topology?: TopologyRules,
): Shape {
  let key = "";
  requests.forEach((amount, name) => (key += `${name}=${amount},`));
  for (const { name, id = "", claim } of claims) key += `${name}:${id}:${claim.key},`;
  key += constraints.key + (topology?.key ?? "");
  return internShape(key, () => ({ key, requests, constraints, claims, topology }));
}

export function withClaims(shape: Shape, { uses, rules }: ClaimsReading): Shape {
  return uses.length === 0
    ? shape
    : makeShape(shape.requests, narrowed(shape.constraints, rules), uses, shape.topology);
}

const ONE_POD = quantityOf(1);

const requestsFor = memoize((sizes) => amountsOf(podRequests(JSON.parse(sizes) as PodSpec).set("pods", ONE_POD)));
const sizeOf = ({ resources, restartPolicy }: Container): object => ({ resources, restartPolicy });

/** Pods of one size share the answer. */
export function requestsOf({ containers, initContainers, overhead, resources }: PodSpec): Amounts {
  return requestsFor(
    JSON.stringify({
      containers: containers?.map(sizeOf),
      initContainers: initContainers?.map(sizeOf),
      overhead,
      resources,
    }),
  );
}

/** `nodeName` is as for `constraintsOf`. */
export function shapeOf(spec: PodSpec, identity: Identity = {}, volumes?: VolumesReading, nodeName?: string): Shape {
  const constraints = constraintsOf(spec, nodeName);
  const topology = topologyRulesOf(spec, identity, volumes?.held);
  return makeShape(requestsOf(spec), volumes ? narrowed(constraints, volumes.rules) : constraints, NO_CLAIMS, topology);
}
