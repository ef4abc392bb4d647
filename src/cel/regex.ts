import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { messageOf } from "../api/errors.ts";
import { memoize } from "../api/memo.ts";

const require = createRequire(import.meta.url);

/** A pattern that matches in linear time, or what is wrong with it. The engine loads with the first pattern. */
export const compileRegex = memoize((pattern): RE2JS | string => {
  const engine = (require("re2js") as typeof import("re2js")).RE2JS;
  try {
    return engine.compile(pattern);
  } catch (error) {
    return messageOf(error);
  }
}, 256);
