import fc from "fast-check";
import { expect, test } from "vitest";
import { cidrContains, formatIp, parseCidr, parseIp } from "../../src/api/network/ip.ts";

test.each([
  ["010.0.0.1", "10.0.0.1"],
  ["::ffff:10.0.0.1", "10.0.0.1"],
  ["FD00:0:0:0:0:0:0:01", "fd00::1"],
  ["::", "::"],
  ["1.2.3", undefined],
  ["256.0.0.1", undefined],
  ["fe80::1%eth0", undefined],
])("%s is %s", (text, canonical) => {
  const ip = parseIp(text);
  expect(ip && formatIp(ip)).toBe(canonical);
});

test.each([
  ["10.0.0.0/8", "10.255.0.1", true],
  ["10.0.0.0/8", "11.0.0.0", false],
  ["::/0", "10.0.0.1", false],
])("%s holds %s: %s", (range, ip, holds) => expect(cidrContains(parseCidr(range), parseIp(ip))).toBe(holds));

test("an address reads back from its canonical form", () => {
  const readsBack = (text) => {
    expect(parseIp(formatIp(parseIp(text)))).toEqual(parseIp(text));
  };
  fc.assert(fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), readsBack), { seed: 1 });
});
