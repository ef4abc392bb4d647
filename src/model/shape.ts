import { podRequests } from "../api/pod-resources.ts";
import { quantityOf } from "../api/quantity.ts";
import type { PodSpec } from "../api/types/core-v1.ts";
import { type Amounts, amountsOf } from "./amounts.ts";
import { type Constraints, constraintsOf } from "./constraints.ts";

/** What one pod needs of a node. Pods of one shape are interchangeable. */
export interface Shape {
  /** Equal for equal shapes. */
  readonly key: string;
  readonly requests: Amounts;
  readonly constraints: Constraints;
}

export function makeShape(requests: Amounts, constraints: Constraints): Shape {
  let key = "";
  for (const [name, amount] of requests) key += `${name}=${amount},`;
  return { key: key + constraints.key, requests, constraints };
}

const ONE_POD = quantityOf(1);

export function requestsOf(spec: PodSpec): Amounts {
  return amountsOf(podRequests(spec).set("pods", ONE_POD));
}

export function shapeOf(spec: PodSpec): Shape {
  return makeShape(requestsOf(spec), constraintsOf(spec));
}
