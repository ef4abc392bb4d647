import { otherRows } from "./others.ts";
import { podRows } from "./pods.ts";

export { objectOf } from "./rows.ts";
export { podStates } from "./pod-states.ts";
export const coreRows = [...podRows, ...otherRows];
