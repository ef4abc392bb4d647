import { setMaxListeners } from "node:events";
import { Activity } from "./activity.ts";
import { Informers } from "./informer.ts";
import type { Runtime } from "./runtime.ts";

export function createRuntime(basis: Omit<Runtime, "informers" | "activity">): Runtime {
  // Every watch and work queue listens to it.
  setMaxListeners(0, basis.signal);
  const host = { ...basis, activity: new Activity() };
  return { ...host, informers: new Informers(host) };
}
