import { ApiError } from "../../../api/errors.ts";

type Rules = typeof import("./index.ts");

let rules: Rules | undefined;

export function provideRules(loaded: Rules): void {
  rules = loaded;
}

/** Loads the CEL compiler. Validation cannot wait, so admission calls this first for each write that will need it. */
export function loadRules(): Promise<void> | undefined {
  return rules ? undefined : import("./index.ts").then(provideRules);
}

export function loadedRules(): Rules {
  if (rules) return rules;
  // A mutating webhook has added the first rule that this server has seen.
  void loadRules();
  throw new ApiError(429, "TooManyRequests", "the rule compiler is loading; try again", { retryAfterSeconds: 1 });
}
