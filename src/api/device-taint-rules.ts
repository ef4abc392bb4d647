import type { DeviceClass } from "./types/resource-v1.ts";
import type { DeviceTaintRule } from "./types/resource-v1alpha3.ts";

export interface RuledDevice {
  readonly driver: string;
  readonly pool: string;
  readonly device: string;
}

/** `passes` runs one expression on the device. */
export type RuleMatcher = (device: RuledDevice, passes: (expression: string) => boolean) => boolean;

/** A rule with no selector taints nothing, and neither does one whose class is missing. */
export function compileTaintRule(
  { spec }: DeviceTaintRule,
  classes: { get(name: string): DeviceClass | undefined },
): RuleMatcher {
  const { deviceClassName, driver, pool, device, selectors = [] } = spec.deviceSelector ?? {};
  const deviceClass = deviceClassName ? classes.get(deviceClassName) : undefined;
  if (spec.deviceSelector === undefined || (deviceClassName && deviceClass === undefined)) return () => false;
  const expressions = [...(deviceClass?.spec.selectors ?? []), ...selectors].flatMap(
    ({ cel }) => cel?.expression ?? [],
  );
  return (named, passes) =>
    (driver ?? named.driver) === named.driver &&
    (pool ?? named.pool) === named.pool &&
    (device ?? named.device) === named.device &&
    expressions.every(passes);
}
