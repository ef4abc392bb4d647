import { podRequests } from "../api/pod-resources.ts";
import { quantityOf } from "../api/quantity.ts";
import type { PodSpec } from "../api/types/core-v1.ts";
import { type Amounts, amountsOf } from "./amounts.ts";
import { type Constraints, constraintsOf, narrowed } from "./constraints.ts";
import type { ClaimUse } from "./devices/claim.ts";
import type { ClaimsReading } from "./devices/reading.ts";

/** What one pod needs of a node. Pods of one shape are interchangeable. */
export interface Shape {
  /** Equal for equal shapes. */
  readonly key: string;
  readonly requests: Amounts;
  readonly constraints: Constraints;
  readonly claims: readonly ClaimUse[];
}

const NO_CLAIMS: readonly ClaimUse[] = [];

export function makeShape(requests: Amounts, constraints: Constraints, claims = NO_CLAIMS): Shape {
  let key = "";
  for (const [name, amount] of requests) key += `${name}=${amount},`;
  for (const { name, id = "", claim } of claims) key += `${name}:${id}:${claim.key},`;
  return { key: key + constraints.key, requests, constraints, claims };
}

export function withClaims(shape: Shape, { uses, rules }: ClaimsReading): Shape {
  return uses.length === 0 ? shape : makeShape(shape.requests, narrowed(shape.constraints, rules), uses);
}

const ONE_POD = quantityOf(1);

export function requestsOf(spec: PodSpec): Amounts {
  return amountsOf(podRequests(spec).set("pods", ONE_POD));
}

export function shapeOf(spec: PodSpec): Shape {
  return makeShape(requestsOf(spec), constraintsOf(spec));
}
