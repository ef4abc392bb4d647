import { describe, expect, test } from "vitest";
import { parseQuantity } from "../../src/api/quantity.ts";
import { parseSemver } from "../../src/api/semver.ts";
import * as cel from "../../src/cel/index.ts";

const domains = (item: cel.Type) => cel.mapType(cel.STRING, cel.bounded(cel.mapType(cel.STRING, item), 32));
const fields = new Map<string, cel.Type>([
  ["driver", cel.bounded(cel.STRING, 63)],
  ["attributes", domains(cel.bounded(cel.DYN, 64))],
  ["capacity", domains(cel.QUANTITY)],
  ["links", cel.listType(cel.INT)],
]);
const environment = { variables: { device: cel.objectType("Device", (name) => fields.get(name)) }, hasBind: true };

const mapOf = (entries, fallback?) => new cel.StringMap(new Map(Object.entries(entries)), fallback);
const device = mapOf({
  driver: "gpu.example.com",
  attributes: mapOf(
    { gpu: mapOf({ model: "a100", index: 3n, version: new cel.SemverValue(parseSemver("8.0.0")) }) },
    mapOf({}),
  ),
  capacity: mapOf({ gpu: mapOf({ memory: new cel.QuantityValue(parseQuantity("80Gi")) }) }, mapOf({})),
});

const run = (source: string, options = {}) => cel.compile(source, { ...environment, ...options }).evaluate({ device });

test.each([
  "device.attributes['gpu'].model == 'a100' && device.attributes['gpu'].index + 1 == 4",
  "!has(device.attributes['other'].model) && !('other' in device.attributes) && 'gpu' in device.attributes",
  "device.attributes['other'].?model.orValue('none') == 'none'",
  "device.attributes['gpu'].missing == 1 || true",
  "device.capacity['gpu'].memory.compareTo(quantity('40Gi')) > 0",
  "cel.bind(gpu, device.attributes['gpu'], gpu.version.isGreaterThan(semver('8.0.0-rc.1')) && gpu.version.major() == 8)",
  "cel.bind(unused, 1 / 0, true)",
  "quantity('1').sub(quantity('500m')).add(1) == quantity('1.5') && quantity('2k').asInteger() == 2000",
  "!quantity('1000m').isInteger() && !isQuantity('1 G') && sign(quantity('-1')) == -1",
  "!isSemver('v1.0.0') && !isSemver('1.01.0') && semver('v01.2', true) == semver('1.2.0+build')",
  "semver('1.0.0-a.2').isLessThan(semver('1.0.0-a.10')) && semver('1.0.0-1').isLessThan(semver('1.0.0-a'))",
  "[1, 2, 2].isSorted() && [1, 2].sum() == 3 && ['b', 'a'].min() == 'a' && [1, 2, 1].lastIndexOf(1) == 2",
  "sets.contains([1, 2], [2]) && sets.equivalent([1, 1], [1]) && !sets.intersects([1], [2])",
  "'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'abc'.find('x') == '' && 'baac'.findAll('a*') == ['', 'aa', '']",
  "url('https://[::1]:80/a b?x=1&x=2').getQuery() == {'x': ['1', '2']} && url('https://a:443/a b').getEscapedPath() == '/a%20b'",
  "url('https://a:443').getPort() == '443' && !isURL('a/b')",
  "ip('::1').isLoopback() && !isIP('01.2.3.4') && !isIP('::ffff:1.2.3.4') && !ip.isCanonical('2001:DB8::1')",
  "cidr('10.1.2.3/8').containsIP('10.9.9.9') && string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && !cidr('::/64').containsCIDR('::/63')",
  "format.dns1123Label().validate('A').hasValue() && !format.named('uuid').value().validate('123e4567-e89b-12d3-a456-426614174000').hasValue()",
  "{'a': 1}.transformMapEntry(k, v, {v: k}) == {1: 'a'} && [5].all(i, v, i == 0 && v == 5)",
  "[?optional.none(), ?optional.of(.5)] == [0.5] && {?'a': {'b': 1}[?'c']} == {}",
  "{'__proto__': 1}['__proto__'] == 1 && !('constructor' in {'a': 1})",
])("%s", (source) => expect(run(source)).toBe(true));

test.each([
  "[3, 1].sort() == [1, 3]",
  "['bb', 'a'].sortBy(s, size(s)) == ['a', 'bb']",
  "{'a-b': 1}.`a-b` == 1",
  "size([1, 'a']) == 2",
  "[[1], [1, 2]].flatten().distinct().reverse().slice(0, 1) == [2] && lists.range(2) == [0, 1]",
])("%s runs only once stored", (source) => {
  expect(() => run(source)).toThrow(cel.CompileError);
  expect(run(source, { isStored: true })).toBe(true);
});

test.each(
  [
    ["device.drive == 'a'", "1:7: undefined field 'drive'"],
    ["true &&\n  device.driver > 1", "2:17: found no matching overload for '_>_' applied to '(string, int)'"],
    ["'😀' + 1", "1:5: found no matching overload"],
    ["device.capacity['gpu'].memory > quantity('1')", "1:31: found no matching overload for '_>_'"],
    ["constructor", "1:1: undeclared reference to 'constructor'"],
    ["device.driver.matches('(')", "1:23: invalid matches argument"],
    ["'%d'.format(['a'])", "1:1: error during formatting"],
    ["(1", "1:3: Syntax error"],
    ["(".repeat(251), "recursion limit exceeded"],
    [`1${" + 1".repeat(20_000)}`, "max recursion depth exceeded"],
    ["1".padEnd(100_001), "size exceeds limit"],
  ].map(([source, message]) => ({ source, message })),
)("is refused with $message", ({ source, message }) => {
  expect(() => run(source)).toThrow(message);
});

test.each([
  ["device.attributes['gpu'].missing == 1", "no such key: missing"],
  ["device.attributes['gpu'].model > 1", "no such overload"],
  ["device.attributes['gpu'].version == '8.0.0'", "no such overload"],
  ["9223372036854775807 + 1", "integer overflow"],
])("%s fails with %s", (source, message) => expect(run(source)).toEqual(new cel.EvalError(message)));

describe("cost", () => {
  const doubled = (seed: string, twice: string, use: string) =>
    `cel.bind(x, ${seed}, ${`cel.bind(x, ${twice}, `.repeat(45)}${use}${")".repeat(46)}`;

  test.each([
    ["nested loops", `${"[0,1,2,3,4,5,6,7,8,9].all(x, ".repeat(9)}true${")".repeat(9)} || true`],
    ["a doubling string", doubled("'ab'", "x + x", "size(x) > 0")],
    ["a doubling list", doubled("[1]", "x + x", "size(x) > 0")],
    ["a squaring string", doubled("'ab'", "x.replace('', x)", "size(x) > 0")],
    ["comparing shared parts", doubled("[1]", "[x, x]", "x == x")],
    ["printing shared parts", doubled("[1]", "[x, x]", "'%s'.format([x]) == ''")],
  ])("stops %s", (_, source) => expect(run(source)).toBe(cel.COST_LIMIT_EXCEEDED));

  test("is taken from a shared budget", () => {
    const budget = { remaining: 100 };
    cel.compile("device.driver == 'gpu.example.com'", environment).evaluate({ device }, budget);
    expect(budget.remaining).toBe(96);
  });

  test.each([
    ["device.driver.contains('a')", 9],
    ["device.attributes['gpu'].model.matches('^a1')", 11],
    ["device.links.all(link, link > 0)", Infinity],
  ])("of %s is at most %d", (source, cost) => expect(cel.compile(source, environment).maxCost).toBe(cost));
});
