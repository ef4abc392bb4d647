import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { failureOf, specCases } from "./spec-cases.ts";

const named =
  (pattern: RegExp) =>
  ({ name }) =>
    pattern.test(name);

/** These are not run: those that expect an error would pass for the wrong reason. */
const OUT_OF_SCOPE = [
  {
    reason: "protobuf",
    fits: ({ name, original }) =>
      /^(proto|enums|dynamic|wrappers)/.test(name) ||
      /TestAllTypes|google\.protobuf\.\w+\s*\{/.test(JSON.stringify(original)),
  },
  { reason: "a library that Kubernetes leaves out", fits: named(/^(block|math|encoders)_ext/) },
];

/** Any other case that fails must have one of these reasons; the first that fits counts. */
const REASONS = [
  { reason: "runs only with the type checker off", fits: ({ original }) => original.disableCheck },
  {
    reason: "declares functions, containers or dotted variables",
    fits: ({ original: { container, typeEnv = [] } }) =>
      container || typeEnv.some((d) => d.function || d.name.includes(".")),
  },
  {
    reason: "Kubernetes has the older `format`",
    fits: named(/^string_ext\/format\/.*(scientific|infinity|NaN|list|map)/),
  },
  {
    reason: "Kubernetes answers otherwise",
    fits: named(
      /map_value_repeat_key|map_null_entry_no_such_key|map_present_key_invalid_field|indexof_out_of_range|get_milliseconds/,
    ),
  },
  { reason: "the type's name is spelt otherwise", fits: named(/null_assignable_to_abstract_parameter_candidate/) },
];

const reasonIn = (reasons, specCase) => reasons.find(({ fits }) => fits(specCase))?.reason;

function outcomeOf(specCase) {
  const failure = failureOf(specCase);
  return failure === undefined ? "passes" : (reasonIn(REASONS, specCase) ?? `${specCase.name}: ${failure}`);
}

test("the CEL specification's cases pass, but for those out of scope", () => {
  const counts = {};
  for (const specCase of specCases) {
    const outcome = reasonIn(OUT_OF_SCOPE, specCase) ?? outcomeOf(specCase);
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  expect(counts).toMatchInlineSnapshot(`
    {
      "Kubernetes answers otherwise": 7,
      "Kubernetes has the older \`format\`": 17,
      "a library that Kubernetes leaves out": 228,
      "declares functions, containers or dotted variables": 10,
      "passes": 1357,
      "protobuf": 693,
      "runs only with the type checker off": 31,
      "the type's name is spelt otherwise": 1,
    }
  `);
  const page = readFileSync(new URL("../../docs/cel.md", import.meta.url), "utf8");
  for (const count of Object.values(counts)) expect(page).toContain(`| ${count.toLocaleString("en-US")} |`);
});
