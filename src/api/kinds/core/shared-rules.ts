import type { FieldPath } from "../../field-path.ts";
import { parseCidr, parseIp } from "../../network/ip.ts";
import type { KubeObject } from "../../object.ts";
import { dnsLabel, portName } from "../../validation/names.ts";
import { all, type FieldRules, must, oneOf, portNumber, required, type Rule } from "../../validation/rules.ts";

export const protocol = required(oneOf("SCTP", "TCP", "UDP"));

export const portNumberOrName: Rule<number | string> = (port, at) =>
  typeof port === "number" ? portNumber(port, at) : portName(port, at);

export const noBacksteps = must<string>((path) => !path.split("/").includes(".."), "must not contain '..'");

export const descendingPath = all(
  must<string>((path) => !path.startsWith("/"), "must be a relative path"),
  noBacksteps,
);

/**
 * A struct that holds one of several members. The first that is set, in the table's order, must pass its rule, and
 * the others are forbidden. `pathOf` has the members that Kubernetes reports under another name when they are surplus.
 */
export function union<T extends object>(
  noun: string,
  table: NoInfer<FieldRules<T>>,
  pathOf: { readonly [K in keyof T]?: string } = {},
): Rule<T> {
  const names = Object.keys(table) as (keyof T & string)[];
  return (struct, at) => {
    let isChosen = false;
    for (const name of names) {
      const member = struct[name];
      if (member === undefined || member === null) continue;
      if (isChosen) at.child(pathOf[name] ?? name).forbidden(`may not specify more than 1 ${noun}`);
      else table[name]?.(member, at.child(name));
      isChosen = true;
    }
    if (!isChosen) at.required(`must specify a ${noun}`);
  };
}

export const anything: Rule<unknown> = () => undefined;

/** For a field whose faults Kubernetes reports under another name than its own. */
export function reportedAs<T>(name: string, rule: Rule<T>): Rule<T> {
  const { ifAbsent } = rule;
  const renamed: Rule<T> = (value, at) => rule(value, at.sibling(name));
  return ifAbsent ? Object.assign(renamed, { ifAbsent: (at: FieldPath) => ifAbsent(at.sibling(name)) }) : renamed;
}

/** For the kinds whose name ends up in a pod's hostname. */
export function hostnameWarnings({ metadata }: KubeObject, use: string): string[] {
  const faults = dnsLabel.faults(metadata.name ?? "");
  if (faults.length === 0) return [];
  const advice = `this is used in ${use}, which can result in surprising behavior; a DNS label is recommended`;
  return [`metadata.name: ${advice}: [${faults.join(" ")}]`];
}

/** Of a Service or its endpoints: only a lone port may go without a name. */
export const portNames: Rule<readonly { readonly name?: string | undefined }[]> = (ports, at) =>
  ports.forEach(({ name }, i) => {
    if (name) dnsLabel(name, at.at(i).child("name"));
    else if (ports.length > 1) at.at(i).child("name").required();
  });

/** A list of addresses or ranges: one, or one of each family. */
export function validateDualStack(texts: readonly string[], noun: "IP" | "CIDR", at: FieldPath): void {
  if (texts.length < 2) return;
  const families = texts.map((text) => (noun === "IP" ? parseIp(text) : parseCidr(text))?.family);
  if (families.includes(undefined))
    at.report("InternalError", "Internal error", `failed to check for dual stack: invalid ${noun}`);
  if (families.length > 2 || !families.includes(4) || !families.includes(6))
    at.invalid(texts, `may specify no more than one ${noun} for each IP family`);
}

export const notAnIp = must<string>((name) => parseIp(name) === undefined, "must be a DNS name, not an IP address");
