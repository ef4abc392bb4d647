/** A schema as CEL sees it: the static type of `self`, and a view of a JSON value that copies nothing. */
import { getOwn, isJsonObject, type JsonObject } from "../../../api/json.ts";
import { parseWordedDurationNanos } from "../../../api/validation/formats.ts";
import * as cel from "../../../cel/index.ts";
import {
  fingerprint,
  itemsOf,
  listKeyOf,
  MAX_REQUEST_BYTES,
  propertiesOf,
  type Props,
  valuesOf,
} from "../schema/props.ts";

const MAX_CONTENT_BYTES = MAX_REQUEST_BYTES - 2;

export interface Declaration {
  readonly type: cel.Type;
  /** The length of the shortest JSON that has this type. */
  readonly minBytes: number;
  readonly read: (json: unknown) => cel.Value;
}

interface Member {
  readonly key: string;
  readonly declaration: Declaration;
}

const ESCAPES: Readonly<Record<string, string>> = {
  __: "__underscores__",
  ".": "__dot__",
  "-": "__dash__",
  "/": "__slash__",
};

/** The names under which a rule can select a property. */
function identifiersFor(name: string): string[] {
  if (cel.RESERVED_WORDS.has(name)) return [`__${name}__`, name];
  return /^[a-zA-Z_./-][\w./-]*$/.test(name) ? [name.replaceAll(/__|[./-]/g, (found) => ESCAPES[found] ?? found)] : [];
}

class JsonView extends cel.CelMap {
  readonly json: JsonObject;
  private readonly isObject: boolean;
  private readonly memberFor: (name: string) => Member | undefined;
  /** Reading a list costs its length, and a rule pays 1 for it. */
  private readonly seen = new Map<string, cel.Value>();
  private names: string[] | undefined;

  constructor(json: JsonObject, isObject: boolean, memberFor: (name: string) => Member | undefined) {
    super();
    this.json = json;
    this.isObject = isObject;
    this.memberFor = memberFor;
  }

  /** A field that is null counts as absent. */
  private isPresent(json: unknown): boolean {
    return json !== undefined && (json !== null || !this.isObject);
  }

  get size(): number {
    return this.keys().length;
  }

  keys(): string[] {
    this.names ??= Object.keys(this.json)
      .filter((key) => this.isPresent(this.json[key]))
      .map((key) => (this.isObject ? (identifiersFor(key)[0] ?? key) : key));
    return this.names;
  }

  get(name: cel.Value): cel.Value | undefined {
    if (typeof name !== "string") return undefined;
    let value = this.seen.get(name);
    if (value !== undefined) return value;
    const member = this.memberFor(name);
    const json = getOwn(this.json, member?.key ?? name);
    if (!this.isPresent(json)) return undefined;
    this.seen.set(name, (value = (member?.declaration.read ?? readUntyped)(json)));
    return value;
  }
}

/** Members that the schema does not describe cannot be selected, but they count in `==`. */
export function readUntyped(json: unknown): cel.Value {
  if (Array.isArray(json)) return json.map(readUntyped);
  if (isJsonObject(json)) return new JsonView(json, false, () => undefined);
  return typeof json === "number" && Number.isInteger(json) ? BigInt(json) : (json as cel.Value);
}

function declaration(
  type: cel.Type,
  maxSize: number,
  minBytes: number,
  read: (json: unknown) => cel.Value | undefined,
): Declaration {
  return {
    type: cel.bounded(type, Math.max(maxSize, 0)),
    minBytes,
    read: (json) => (json === null ? null : (read(json) ?? cel.fail(`invalid data, expected ${cel.formatType(type)}`))),
  };
}

function declareString({ format, maxLength, enum: options }: Props): Declaration {
  const parsed = (parse: (text: string) => cel.Value | undefined) => (json: unknown) =>
    typeof json === "string" ? parse(json) : undefined;
  const toDuration = (text: string): cel.Value | undefined => {
    const nanos = parseWordedDurationNanos(text);
    return nanos === undefined ? undefined : new cel.Duration(nanos);
  };
  switch (format) {
    case "byte":
      return declaration(
        cel.BYTES,
        Number(maxLength ?? MAX_CONTENT_BYTES),
        2,
        parsed((text) => Buffer.from(text, "base64")),
      );
    case "duration":
      return declaration(cel.DURATION, 32, 3, parsed(toDuration));
    case "date":
      return declaration(
        cel.TIMESTAMP,
        12,
        12,
        parsed((text) => cel.parseTimestamp(`${text}T00:00:00Z`)),
      );
    case "date-time":
      return declaration(
        cel.TIMESTAMP,
        32,
        21,
        parsed((text) => cel.parseTimestamp(text.toUpperCase())),
      );
    default: {
      const longestOption = options?.reduce<number>((most, option) => Math.max(most, String(option).length), 0);
      const maxBytes = maxLength === undefined ? (longestOption ?? MAX_CONTENT_BYTES) : Number(maxLength) * 4;
      return declaration(cel.STRING, maxBytes, 2, parsed(String));
    }
  }
}

function identityOf(list: Props, item: cel.Value): string {
  if (item instanceof JsonView)
    return fingerprint(list["x-kubernetes-list-type"] === "map" ? listKeyOf(list, item.json) : item.json);
  return cel.isList(item) ? item.map((inner) => identityOf({}, inner)).join() : fingerprint(item);
}

function declareList(props: Props, item: Declaration): Declaration {
  const maxItems = props.maxItems ?? Math.floor(MAX_CONTENT_BYTES / (item.minBytes + 1));
  const isOrdered = (props["x-kubernetes-list-type"] ?? "atomic") === "atomic";
  const traits = isOrdered ? {} : { identify: (value: cel.Value) => identityOf(props, value) };
  return declaration(cel.listType(item.type), Number(maxItems), 2, (json) =>
    Array.isArray(json) ? Object.assign(json.map(item.read), traits) : undefined,
  );
}

function declareMap(props: Props, value: Declaration): Declaration {
  const maxEntries = props.maxProperties ?? Math.floor(MAX_CONTENT_BYTES / (value.minBytes + 6));
  return declaration(cel.mapType(cel.bounded(cel.STRING, 0), value.type), Number(maxEntries), 2, (json) =>
    isJsonObject(json) ? new JsonView(json, false, (key) => ({ key, declaration: value })) : undefined,
  );
}

const TEXT: Props = { type: "string" };

/** A rule sees these members of every whole object, and no other metadata. */
function withObjectHeader(props: Props): Props {
  const { kind, apiVersion, metadata } = props.properties ?? {};
  if (kind && apiVersion && metadata?.properties?.name && metadata.properties.generateName) return props;
  const header = { type: "object", properties: { name: TEXT, generateName: TEXT } };
  return { ...props, properties: { ...props.properties, kind: TEXT, apiVersion: TEXT, metadata: header } };
}

function declareObject(props: Props, name: string): Declaration {
  const members = new Map<string, Member>();
  let minBytes = 2;
  for (const [key, member] of propertiesOf(props)) {
    const inner = declare(member, false, `${name}.${key}`);
    if (!inner) continue;
    for (const identifier of identifiersFor(key)) members.set(identifier, { key, declaration: inner });
    if (props.required?.includes(key) && member.default === undefined) minBytes += key.length + inner.minBytes + 4;
  }
  const type = cel.objectType(name, (field) => members.get(field)?.declaration.type);
  return declaration(type, 0, minBytes, (json) =>
    isJsonObject(json) ? new JsonView(json, true, (field) => members.get(field)) : undefined,
  );
}

/** Undefined where the schema gives no type, and a rule can see nothing. */
export function declare(props: Props, isResource: boolean, name = "selfType"): Declaration | undefined {
  if (props["x-kubernetes-int-or-string"])
    return declaration(
      cel.DYN,
      props.maxLength === undefined ? MAX_CONTENT_BYTES : Number(props.maxLength) * 4,
      1,
      readUntyped,
    );
  const inner = itemsOf(props) ?? valuesOf(props);
  const part = inner && declare(inner, false, `${name}.@${props.type === "array" ? "idx" : "elem"}`);
  switch (props.type) {
    case "array":
      return part && declareList(props, part);
    case "object":
      if (inner) return part && declareMap(props, part);
      return declareObject(
        isResource || props["x-kubernetes-embedded-resource"] ? withObjectHeader(props) : props,
        name,
      );
    case "string":
      return declareString(props);
    case "boolean":
      return declaration(cel.BOOL, 0, 4, (json) => (typeof json === "boolean" ? json : undefined));
    case "integer":
      return declaration(cel.INT, 0, 1, (json) => [readUntyped(json)].find(cel.INT.holds));
    case "number":
      return declaration(cel.DOUBLE, 0, 1, (json) =>
        typeof json === "number" || typeof json === "bigint" ? Number(json) : undefined,
      );
    default:
      return undefined;
  }
}

export function environmentFor({ type }: Declaration, isOldOptional: boolean | undefined): cel.Environment {
  return { variables: { self: type, oldSelf: isOldOptional ? cel.optionalType(type) : type } };
}
