import { jsonEqual } from "../../api/json.ts";
import { parseRequestUri, type Uri } from "../../api/uri.ts";
import { fail } from "../errors.ts";
import { scanCost, spend } from "../meter.ts";
import { func, method, type Overload } from "../overload.ts";
import { BOOL, listType, mapType, opaqueType, STRING } from "../types.ts";
import { LibraryValue, StringMap, type Value } from "../values.ts";

class UrlValue extends LibraryValue {
  readonly uri: Uri;

  constructor(uri: Uri) {
    super();
    this.uri = uri;
  }

  get typeName(): string {
    return URL_TYPE.name;
  }

  equals(other: Value): boolean {
    return other instanceof UrlValue && jsonEqual(this.uri, other.uri);
  }
}

const URL_TYPE = opaqueType("kubernetes.URL", UrlValue);

function read(text: string): UrlValue {
  const cause = `parse ${JSON.stringify(text)}: invalid URI for request`;
  return new UrlValue(parseRequestUri(text) ?? fail(`URL parse error during conversion from string: ${cause}`));
}

function escapedPath({ uri }: UrlValue): string {
  spend(uri.path.length >> 6);
  return uri.path.replaceAll(/[^\w.~!$&'()*+,;=:@[\]%/-]+/g, (run) =>
    Buffer.from(run).toString("hex").toUpperCase().replaceAll(/../g, "%$&"),
  );
}

function query({ uri }: UrlValue): StringMap {
  spend(uri.query.length >> 4);
  const values = new Map<string, string[]>();
  const wellFormed = uri.query.split("&").filter((pair) => !/;|%(?![\da-f]{2})/i.test(pair));
  for (const [name, value] of new URLSearchParams(`?${wellFormed.join("&")}`)) {
    if (!values.has(name)) values.set(name, []);
    values.get(name)?.push(value);
  }
  return new StringMap(values);
}

export function urls(): Overload[] {
  const parts = { getScheme: "scheme", getHost: "host", getHostname: "hostname", getPort: "port" } as const;
  return [
    func("url", [STRING], URL_TYPE, read, { cost: scanCost, resultSize: (text) => text.size }),
    func("isURL", [STRING], BOOL, (text) => parseRequestUri(text) !== undefined, { cost: scanCost, estimate: () => 1 }),
    ...Object.entries(parts).map(([name, part]) => method(name, [URL_TYPE], STRING, ({ uri }) => uri[part])),
    method("getEscapedPath", [URL_TYPE], STRING, escapedPath),
    method("getQuery", [URL_TYPE], mapType(STRING, listType(STRING)), query),
  ];
}
