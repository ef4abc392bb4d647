import { expect, test } from "vitest";
import { compileDeviceSelector, compileNamedResourcesSelector } from "../../src/cel/devices.ts";
import { allAttributeTypes } from "../support/samples-1.30.ts";

const device = {
  name: "gpu-0",
  attributes: {
    index: { int: 0 },
    mig: { bool: false },
    "example.com/model": { string: "" },
    firmware: { version: "1.2.3" },
  },
  capacity: { "gpu.example.com/memory": { value: "80Gi" } },
};

test.each([
  ["cel.bind(a, device.attributes[device.driver], a.index == 0 && !a.mig && a.firmware.minor() == 2)", true],
  ["device.attributes['example.com'].model == '' && !device.allowMultipleAllocations", true],
  ["device.capacity['gpu.example.com'].memory.isLessThan(quantity('80G'))", false],
  ["has(device.attributes['other'].index)", false],
  ["device.attributes['other'].index == 0", new Error("no such key: index")],
  ["device.attributes[device.driver].index", new Error("the result has type int, not bool")],
])("on a device, %s gives %s", (text, verdict) => {
  expect(compileDeviceSelector(text).matches("gpu.example.com", device)).toEqual(verdict);
});

test.each([
  [
    "attributes.quantity['memory'] == quantity('40Gi') && !attributes.bool['mig'] && attributes.int['index'] == 0",
    true,
  ],
  ["attributes.intslice['links'] == [1, 2] && 'fp16' in attributes.stringslice['modes']", true],
  ["attributes.string['model'] == 'a100' && attributes.version['firmware'].isGreaterThan(semver('2.0.0'))", false],
  ["attributes.int['model'] == 1", new Error("no such key: model")],
])("on a named resource, %s gives %s", (text, verdict) => {
  expect(compileNamedResourcesSelector(text).matches({ name: "gpu-0", attributes: allAttributeTypes })).toEqual(
    verdict,
  );
});
