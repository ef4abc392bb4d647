import { dnsLabel, dnsSubdomain } from "./names.ts";
import { required, type Rule } from "./rules.ts";

/** A DNS name of at least so many labels, with or without the final dot. */
export function fullyQualifiedDomain(minLabels: number): Rule<string> {
  return required((given, at) => {
    const name = given.replace(/\.$/, "");
    if (!dnsSubdomain.test(name)) return dnsSubdomain(name, at);
    const parts = name.split(".");
    if (parts.length < minLabels)
      at.invalid(name, `should be a domain with at least ${minLabels} segments separated by dots`);
    else for (const part of parts) dnsLabel(part, at);
  });
}
