export { checkRuleDefinitions } from "./definitions.ts";
export { compileRules } from "./evaluation.ts";
