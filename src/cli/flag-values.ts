import { InvalidArgumentError, Option } from "commander";
import { parseDurationMs } from "../api/duration.ts";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export function countOrAll(text: string): number {
  if (text === "all") return Infinity;
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number, or all.");
}

/** In whole seconds, rounded up. */
export function duration(text: string): number {
  const seconds = Math.ceil((parseDurationMs(text) ?? 0) / 1000);
  if (seconds > 0 && seconds < 2 ** 31) return seconds;
  throw new InvalidArgumentError("It must be a duration such as 90s, 1h30m or 72h.");
}

/** The spellings that Kubernetes' own programs accept. */
export function trueOrFalse(text: string): boolean {
  if (/^(1|t|true)$/i.test(text)) return true;
  if (/^(0|f|false)$/i.test(text)) return false;
  throw new InvalidArgumentError("It must be true or false.");
}

export interface ListenAddress {
  /** Absent for every interface. */
  readonly host: string | undefined;
  readonly port: number;
}

export function listenAddress(text: string): ListenAddress {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d+)$/.exec(text) ?? [];
  if (Number(port) <= 65_535) return { host: bracketed ?? (plain || undefined), port: Number(port) };
  throw new InvalidArgumentError("It must be an address such as :8081 or 127.0.0.1:8081.");
}

export interface RuntimeConfig {
  readonly oldApi: boolean;
}

/** `KEY[=BOOL]`, with commas between, as kube-apiserver takes it. The last setting wins. */
export function runtimeConfig(text: string): RuntimeConfig {
  const settings = text.split(",").map((setting) => {
    const [key = "", ...value] = setting.split("=").map((part) => part.trim());
    if (key === "extensions/v1beta1") return value.length === 0 || trueOrFalse(value.join("="));
    const advice = key.startsWith("resource.k8s.io/")
      ? "--kube-version chooses the version of resource.k8s.io"
      : "it is switched on whole, as in extensions/v1beta1=true";
    throw new InvalidArgumentError(`Only extensions/v1beta1 can be switched, not ${JSON.stringify(key)}; ${advice}.`);
  });
  return { oldApi: settings.at(-1) === true };
}

export function namespaceName(text: string): string {
  if (/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text)) return text;
  throw new InvalidArgumentError("It must be a namespace's name: lower-case letters, digits and hyphens.");
}

export const outputOption = (usual: "table" | "text"): Option =>
  new Option("-o, --output <format>", "the format").choices([usual, "json"]).default(usual);
