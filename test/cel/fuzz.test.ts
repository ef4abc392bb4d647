import fc from "fast-check";
import { expect, test } from "vitest";
import * as cel from "../../src/cel/index.ts";
import { extendedLibrary } from "../../src/cel/library/index.ts";
import { specCases } from "./spec-cases.ts";

const seed = 20_260_101;

/** Any exception but a `CompileError` fails the test. */
function outcome(source: string, variables = {}) {
  const types = Object.fromEntries(Object.keys(variables).map((name) => [name, cel.DYN]));
  try {
    return cel.compile(source, { variables: types, hasBind: true, isStored: true }).evaluate(variables);
  } catch (error) {
    if (error instanceof cel.CompileError) return error;
    throw error;
  }
}

test("damaged expressions give a value, or an error that says where", () => {
  const sources = fc.constantFrom(...specCases.map(({ original }) => original.expr));
  const scrap = fc.oneof(
    fc.string({ maxLength: 2, unit: "binary" }),
    fc.constantFrom(..."()[]{}.,?:'\"\\`-!\n".split("")),
    sources,
  );
  fc.assert(
    fc.property(sources, fc.nat(), fc.nat(3), scrap, (source, place, cut, inserted) => {
      const at = place % (source.length + 1);
      const result = outcome(source.slice(0, at) + inserted + source.slice(at + cut));
      expect(result).not.toBeUndefined();
      if (result instanceof cel.CompileError) expect(result.message).toMatch(/^ERROR: <input>:[1-9]\d*:[1-9]\d*: \S/);
    }),
    { seed, numRuns: 4000 },
  );
});

const authorizer = new cel.AuthorizerValue({
  request: { path: "/" },
  allows: () => true,
  forAccount: () => authorizer,
});

const EDGES = [
  ..."a a.path('/') a.group('') a.requestResource a.path('/').check('get')".split(" "),
  ..."0 -1 2 9223372036854775807 -9223372036854775808 0u 18446744073709551615u 0.0 -1.5 1e308 0.0/0.0 1.0/0.0 true null int".split(
    " ",
  ),
  ..."'' 'a' '😀' '%s%.3f' '(' '1.2.3' '1e999' '99:99' 'Asia/Tokyo' '::1/0' '/%' b'' b'\\xff' [] [1] ['a','b'] [[1],2.5] {} {1:null}".split(
    " ",
  ),
  ..."timestamp('0001-01-01T00:00:00Z') timestamp('9999-12-31T23:59:59+01:00') duration('-2562047h') optional.none() [optional.of(1)]".split(
    " ",
  ),
  ..."quantity('1e30') semver('1.0.0') url('/a?b') ip('::1') cidr('1.0.0.0/8') format.uri()".split(" "),
].map((source) => outcome(source, { a: authorizer }));

test("every function gives a value of its declared type, or an evaluation error", () => {
  expect(EDGES.filter((value) => value instanceof cel.EvalError || value instanceof Error)).toEqual([]);
  for (const { name, isMethod, params, result } of [...extendedLibrary().values()].flat()) {
    const args = params.map((_, i) => `v${i}`);
    let source = isMethod ? `v0.${name}(${args.slice(1).join()})` : `${name}(${args.join()})`;
    if (/^\W_$/.test(name)) source = `${name[0]}v0`;
    else if (/^[_@]/.test(name)) source = `v0 ${name.replaceAll(/[_@]/g, "")} v1`;
    const fitting = params.map((type) => fc.constantFrom(...EDGES.filter(type.holds)));
    fc.assert(
      fc.property(fc.tuple(...fitting), (values) => {
        const got = outcome(source, Object.fromEntries(values.map((value, i) => [args[i], value])));
        // An empty list fits several overloads.
        const isAmbiguous = values.some((value) => Array.isArray(value) && value.length === 0);
        expect(
          got instanceof cel.EvalError || (isAmbiguous ? !(got instanceof Error) : result.holds(got)),
          source,
        ).toBe(true);
      }),
      { seed, numRuns: 25 },
    );
  }
});

test("a quoted string reads back as itself", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (text) => {
      expect(outcome(outcome("strings.quote(text)", { text }))).toBe(text);
    }),
    { seed },
  );
});
