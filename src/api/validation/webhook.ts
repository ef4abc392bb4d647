import type { ServiceReference, WebhookClientConfig } from "../types/admissionregistration-v1.ts";
import { dnsSubdomain } from "./names.ts";
import { between, fields, type Rule } from "./rules.ts";

const FORMAT = "desired format: https://host[/path]";

const url: Rule<string> = (text, at) => {
  const refuse = (detail: string): void => at.invalid(text, detail);
  const [, scheme = "", authority = "", query, fragment] =
    /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?[^?#]*(?:\?([^#]*))?(?:#(.*))?$/is.exec(text) ?? [];
  if (authority && !URL.canParse(`https://${authority}`)) return at.required(`url must be a valid URL; ${FORMAT}`);
  if (scheme.toLowerCase() !== "https") refuse(`'https' is the only allowed URL scheme; ${FORMAT}`);
  if (!authority) refuse(`host must be specified; ${FORMAT}`);
  if (authority.includes("@")) refuse("user information is not permitted in the URL");
  if (fragment) refuse("fragments are not permitted in the URL");
  if (query) refuse("query parameters are not permitted in the URL");
};

const path: Rule<string> = (text, at) => {
  if (text === "" || text === "/") return;
  if (!text.startsWith("/")) at.invalid(text, "must start with a '/'");
  text
    .slice(1)
    .replace(/\/$/, "")
    .split("/")
    .forEach((segment, i) => {
      if (segment === "") at.invalid(text, `segment[${i}] may not be empty`);
      else for (const fault of dnsSubdomain.faults(segment)) at.invalid(text, `segment[${i}]: ${fault}`);
    });
};

const service = fields<ServiceReference>(
  { port: between(1, 65535, "port is not valid: must be between 1 and 65535, inclusive"), path },
  // Kubernetes reports each of the two under the other's path.
  ({ name, namespace }, at) => {
    if (!name) at.child("namespace").required("the service's name is required");
    if (!namespace) at.child("name").required("the service's namespace is required");
  },
);

export const webhookClientConfig: Rule<WebhookClientConfig> = (config, at) => {
  if (config.url !== undefined && !config.service) url(config.url, at.child("url"));
  else if (config.url === undefined && config.service) service(config.service, at.child("service"));
  else at.required("exactly one of url or service is required");
};
