import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as flags from "../../src/flags/index.ts";
import { FLAG_TYPES, isAccepted } from "./cases.ts";

const { IPVar, IPPortVar, PortRangeVar, RegisterWithTaintsVar, ReservedMemoryVar } = flags;

describe.each(FLAG_TYPES)("$type", ({ Var, type, accepts, refuses, texts }) => {
  test("accepts and refuses the examples", () => {
    expect(new Var().type()).toBe(type);
    expect([...accepts, ...refuses].filter((given) => isAccepted(Var, given))).toEqual(accepts);
  });

  test("keeps its value when it refuses a text", () => {
    const check = (text) => {
      fc.pre(!isAccepted(Var, text));
      const flag = new Var();
      flag.set(accepts[0]);
      const before = structuredClone(flag.value);
      expect(() => flag.set(text)).toThrow(flags.FlagError);
      expect(flag.value).toEqual(before);
    };
    fc.assert(fc.property(fc.oneof(texts, fc.string()), check), { seed: 1 });
  });
});

test.each([
  [IPVar, ["::1", "010.001.2.3"], "010.001.2.3"],
  [IPVar, ["::1", ""], ""],
  [IPPortVar, ["[1.2.3.4]:080"], "[1.2.3.4]:080"],
  [PortRangeVar, [" 80+10"], " 80+10"],
  [RegisterWithTaintsVar, ["z:NoSchedule", "b=c:NoSchedule,x-,a:NoExecute"], "b=c:NoSchedule,a=:NoExecute"],
  [RegisterWithTaintsVar, ["a:NoSchedule", ""], ""],
  [
    ReservedMemoryVar,
    ["2:memory=1Gi,hugepages-2Mi=4Mi", "10:memory=1,memory=1.5Gi"],
    "10:memory=1536Mi,2:hugepages-2Mi=4Mi,memory=1Gi",
  ],
])("%# prints what it was set to", (Var, texts, printed) => {
  const flag = new Var();
  for (const text of texts) flag.set(text);
  expect(flag.string()).toBe(printed);
});

test.each([
  [IPVar, "1.2.3", '"1.2.3" is not a valid IP address'],
  [IPPortVar, "1.2.3.4:http", '"http" is not a valid number'],
  [IPPortVar, "[::1]", '"[::1]" is not in a valid format (ip or ip:port): '],
  [PortRangeVar, "90-80", '"90-80" is not a valid port range: '],
  [RegisterWithTaintsVar, "a", "invalid taint spec: a"],
])("%# words its refusal as Kubernetes does", (Var, text, message) => {
  expect(() => new Var().set(text)).toThrow(message);
});

test("the values are read as Kubernetes reads them", () => {
  expect(flags.parseIpPort("010.0.0.1:080")).toEqual({ ip: "10.0.0.1", port: 80 });
  expect(flags.parseIpPort("::1:80")).toEqual({ ip: "::1:80", port: undefined });
  expect(flags.parsePortRange("80+10")).toEqual({ first: 80, last: 90 });
});
