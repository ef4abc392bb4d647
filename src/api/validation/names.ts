import type { Rule } from "./rules.ts";

/** Says what is wrong with a text. `isPrefix` marks a `generateName`, which may end in a dash. */
export type TextFaults = (text: string, isPrefix?: boolean) => readonly string[];

/** A rule on text that can also be asked directly, as in `nameFaults: dnsLabel.faults`. */
export interface TextRule extends Rule<string> {
  readonly faults: TextFaults;
  readonly test: (text: string) => boolean;
}

const NO_FAULTS: readonly string[] = [];

function textRule(faults: TextFaults): TextRule {
  const rule: Rule<string> = (text, at) => {
    for (const fault of faults(text)) at.invalid(text, fault);
  };
  return Object.assign(rule, { faults, test: (text: string) => faults(text).length === 0 });
}

interface Pattern {
  readonly source: string;
  readonly maxLength?: number;
  readonly says: string;
  readonly examples: readonly string[];
}

export function patternRule({ source, maxLength = Infinity, says, examples }: Pattern): TextRule {
  const regex = new RegExp(`^(?:${source})$`);
  const samples = examples.map((example) => `'${example}', `).join(" or ");
  const mismatch = `${says} (e.g. ${samples}regex used for validation is '${source}')`;
  const tooLong = `must be no more than ${maxLength} characters`;
  return textRule((given, isPrefix) => {
    const text = isPrefix && given.length > 1 && given.endsWith("-") ? `${given.slice(0, -2)}a` : given;
    // The regex engine's stack grows with the text, so a grossly long one is judged by its length alone.
    if (text.length > maxLength) return text.length > 4096 || regex.test(text) ? [tooLong] : [tooLong, mismatch];
    return regex.test(text) ? NO_FAULTS : [mismatch];
  });
}

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const ALPHANUMERIC_ENDS = "must start and end with an alphanumeric character";

export const dnsSubdomain = patternRule({
  source: `${LABEL}(\\.${LABEL})*`,
  maxLength: 253,
  says: `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and ${ALPHANUMERIC_ENDS}`,
  examples: ["example.com"],
});

export const dnsSubdomainWithUnderscore = patternRule({
  source: `_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\\._?[a-z0-9]([-_a-z0-9]*[a-z0-9])?)*`,
  maxLength: 253,
  says: `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', and ${ALPHANUMERIC_ENDS}`,
  examples: ["example.com"],
});

export const wildcardDnsSubdomain = patternRule({
  source: `\\*\\.${LABEL}(\\.${LABEL})*`,
  maxLength: 253,
  says: "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character",
  examples: ["*.example.com"],
});

const plainLabel = patternRule({
  source: LABEL,
  maxLength: 63,
  says: `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and ${ALPHANUMERIC_ENDS}`,
  examples: ["my-name", "123-abc"],
});

export const dnsLabel = textRule((text, isPrefix) => {
  const faults = plainLabel.faults(text, isPrefix);
  if (faults.length === 0 || !text.includes(".") || !dnsSubdomain.test(text)) return faults;
  return [...faults.slice(0, -1), "must not contain dots"];
});

export const dns1035Label = patternRule({
  source: "[a-z]([-a-z0-9]*[a-z0-9])?",
  maxLength: 63,
  says: "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
  examples: ["my-name", "abc-123"],
});

const namePart = patternRule({
  source: NAME,
  maxLength: 63,
  says: `must consist of alphanumeric characters, '-', '_' or '.', and ${ALPHANUMERIC_ENDS}`,
  examples: ["MyName", "my.name", "123-abc"],
});

function partFaults(part: string, text: string, rule: TextRule): readonly string[] {
  const faults = rule.faults(text);
  if (faults.length === 0) return faults;
  const found = text !== "" ? faults : ["must be non-empty", ...(rule === namePart ? faults : [])];
  return found.map((fault) => `${part} part ${fault}`);
}

/** A label key: a name with an optional `domain/` before it. */
export const qualifiedName = textRule((text) => {
  const slash = text.indexOf("/");
  if (slash < 0) return partFaults("name", text, namePart);
  if (text.includes("/", slash + 1)) {
    const [mismatch] = namePart.faults("/");
    return [`a qualified name ${mismatch} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`];
  }
  const prefixFaults = partFaults("prefix", text.slice(0, slash), dnsSubdomain);
  const nameFaults = partFaults("name", text.slice(slash + 1), namePart);
  return prefixFaults.length === 0 ? nameFaults : [...prefixFaults, ...nameFaults];
});

export const labelValue = patternRule({
  source: `(${NAME})?`,
  maxLength: 63,
  says: `a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and ${ALPHANUMERIC_ENDS}`,
  examples: ["MyValue", "my_value", "12345"],
});

export const cIdentifier = patternRule({
  source: "[A-Za-z_][A-Za-z0-9_]*",
  says: "a valid C identifier must start with alphabetic character or '_', followed by a string of alphanumeric characters or '_'",
  examples: ["my_name", "MY_NAME", "MyName"],
});

export const httpHeaderName = patternRule({
  source: "[-A-Za-z0-9]+",
  says: "a valid HTTP header must consist of alphanumeric characters or '-'",
  examples: ["X-Header-Name"],
});

export const percent = patternRule({
  source: "[0-9]+%",
  says: "a valid percent string must be a numeric string followed by an ending '%'",
  examples: ["1%", "93%"],
});

/** Each row is a pattern that the text must not match, and what to say if it does. */
function avoiding(...rows: readonly (readonly [RegExp, string])[]): TextRule {
  return textRule((text) => rows.filter(([pattern]) => pattern.test(text)).map(([, fault]) => fault));
}

export const portName = avoiding(
  [/^.{16}/s, "must be no more than 15 characters"],
  [/^$|[^-a-z0-9]/, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"],
  [/^[^a-z]*$/, "must contain at least one letter (a-z)"],
  [/--/, "must not contain consecutive hyphens"],
  [/^-|-$/, "must not begin or end with a hyphen"],
);

const configKeyCharacters = patternRule({
  source: "[-._a-zA-Z0-9]+",
  maxLength: 253,
  says: "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
  examples: ["key.name", "KEY_NAME", "key-name"],
});

/** A key of a ConfigMap or a Secret, which may become a file name. */
export const configKey = textRule((text) => {
  const faults = configKeyCharacters.faults(text);
  if (text === "." || text === "..") return [`must not be '${text}'`];
  return text.startsWith("..") ? [...faults, "must not start with '..'"] : faults;
});

/** The least that any name must satisfy to stand in a URL. */
export const pathSegment = textRule((text, isPrefix) => {
  if (!isPrefix && (text === "." || text === "..")) return [`may not be '${text}'`];
  if (!/[/%]/.test(text)) return NO_FAULTS;
  return ["/", "%"].filter((character) => text.includes(character)).map((found) => `may not contain '${found}'`);
});

/** Such as `example.com/some/path`. */
export const domainPrefixedPath: Rule<string> = (text, at) => {
  if (text === "") return at.required();
  const slash = text.indexOf("/");
  if (slash <= 0 || slash === text.length - 1)
    return at.invalid(text, 'must be a domain-prefixed path (such as "acme.io/foo")');
  dnsSubdomain(text.slice(0, slash), at);
  const path = text.slice(slash + 1);
  if (!/^[A-Za-z0-9/\-._~%!$&'()*+,;=:]+$/.test(path))
    at.invalid(path, "Invalid path (regex used for validation is '[A-Za-z0-9/\\-._~%!$&'()*+,;=:]+')");
};
