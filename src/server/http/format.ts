import type { Clock } from "../../api/clock.ts";
import { stringifyJson } from "../../api/codec/json.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import type { Kind } from "../../api/kind.ts";
import { memoize } from "../../api/memo.ts";
import type { KubeObject } from "../../api/object.ts";
import { apiVersionOf } from "../../api/resource.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import { Encoded } from "../../store/revision.ts";
import type { Page } from "../verbs/list.ts";
import { loadProtobuf, loadYaml } from "./codecs.ts";
import { EventBytes, type StreamEvent } from "./event-bytes.ts";
import type { Reply } from "./exchange.ts";
import {
  KEPT_PROTOBUF_BYTES,
  type List,
  writeJsonList,
  writePrettyList,
  writeProtobufList,
  writeYamlList,
} from "./list-body.ts";
import { JSON_TYPE, notAcceptable, parseMediaTypes, PROTOBUF_TYPE, YAML_TYPE, type MediaType } from "./media.ts";
import type { Outlet } from "./outlet.ts";
import { type TableForm, tableForm, toPartialMetadata } from "./table.ts";

/** What is being sent. */
export type Subject = Pick<Kind, "schema" | "columns" | "isCustom" | "listKind"> & {
  readonly resource: Pick<Kind["resource"], "group" | "version" | "kind">;
};

export type Shape = "object" | "list" | "stream";

type Protobuf = Awaited<ReturnType<typeof loadProtobuf>>;

export interface FormatOptions {
  readonly accept: string;
  readonly includeObject: string | undefined;
  /** JSON is indented, for a person to read. */
  readonly isPretty: boolean;
  readonly clock: Clock;
}

const META = "io.k8s.apimachinery.pkg.apis.meta.v1";
const PIECE_LENGTH = 1 << 17;
/** Most items are stored objects, which cost a list only its references; a converted one is a shallow copy. */
const RETAINED_BYTES_PER_ITEM = 128;
const USUAL_ITEM_BYTES = 2048;
/** By encoding and form. */
const eventBytes = memoize(() => new EventBytes());
/** A write's reply and its event hold the same bytes. */
const protobufObjects = new EventBytes();

/** The form (object, table or metadata) and the encoding (JSON, YAML or protobuf) that a client asked for. */
export class Format {
  private readonly subject: Subject;
  private readonly options: FormatOptions;
  private readonly media: MediaType;
  private hasSentColumns = false;

  /** Throws `NotAcceptable`, which must happen before anything is written. */
  constructor(subject: Subject, shape: Shape, options: FormatOptions) {
    const media = parseMediaTypes(options.accept).find((candidate) => isServed(candidate, subject, shape));
    if (media === undefined) throw notAcceptable([JSON_TYPE, YAML_TYPE, ...(subject.isCustom ? [] : [PROTOBUF_TYPE])]);
    this.subject = subject;
    this.options = options;
    this.media = media;
  }

  get streamType(): string {
    return this.media.type === PROTOBUF_TYPE ? `${PROTOBUF_TYPE};stream=watch` : JSON_TYPE;
  }

  object(status: number, item: Encoded<KubeObject>): Reply | Promise<Reply> {
    const shown = this.reshape(item);
    if (this.isCompactJson) return { status, contentType: JSON_TYPE, body: shown.json };
    return this.encode(status, shown);
  }

  list(page: Page): Reply {
    const { subject, media } = this;
    const list = media.as === "Table" ? this.rowsOf(page) : this.itemsOf(page);
    const body = (outlet: Outlet): Promise<void> => {
      if (media.type === YAML_TYPE) return writeYamlList(outlet, list);
      if (media.type === JSON_TYPE) return (this.options.isPretty ? writePrettyList : writeJsonList)(outlet, list);
      return writeProtobufList(outlet, list, media.as ? schemaNamed(`${META}.PartialObjectMetadata`) : subject.schema);
    };
    const { length } = page.items;
    const keptBytes = media.type === PROTOBUF_TYPE ? Math.min(length * USUAL_ITEM_BYTES, KEPT_PROTOBUF_BYTES) : 0;
    return { status: 200, contentType: media.type, retainedBytes: length * RETAINED_BYTES_PER_ITEM + keptBytes, body };
  }

  /** Gives the way to write a watch's events, which returns a promise if the client has to catch up first. */
  async eventWriter(): Promise<(outlet: Outlet, events: readonly StreamEvent[]) => Promise<void> | undefined> {
    const { type: encoding, as, v } = this.media;
    const protobuf = encoding === PROTOBUF_TYPE ? await loadProtobuf() : undefined;
    const encode = ({ type, item }: StreamEvent): Uint8Array => {
      const shown = this.reshape(item, type === "BOOKMARK");
      if (!protobuf) return Buffer.from(`{"type":"${type}","object":${shown.json}}\n`);
      return protobuf.encodeWatchFrame(type, this.protobufOf(protobuf, shown));
    };
    // A table's rows tell ages, and only its first event has the columns.
    if (as === "Table") return pieceWriter(encode);
    const shared = eventBytes(as ? `${encoding} ${as} ${v}` : encoding);
    return pieceWriter((event) => shared.of(event, encode));
  }

  private get isCompactJson(): boolean {
    return this.media.type === JSON_TYPE && !this.options.isPretty;
  }

  private get metaVersion(): string {
    return `meta.k8s.io/${this.media.v}`;
  }

  private reshape(item: Encoded<KubeObject>, isBookmark = false): Encoded<KubeObject> {
    const { as } = this.media;
    const { object } = item;
    if (!as || isMeta(object, "Status")) return item;
    if (as !== "Table") return new Encoded(toPartialMetadata(this.metaVersion, object));
    return new Encoded(this.table(isBookmark ? [] : [item], { resourceVersion: object.metadata.resourceVersion }));
  }

  private itemsOf({ items, metadata }: Page): List<Encoded> {
    const { subject, media } = this;
    const itemType = { kind: subject.resource.kind, apiVersion: apiVersionOf(subject.resource) };
    const head = media.as
      ? { kind: media.as, apiVersion: this.metaVersion, metadata }
      : { ...itemType, kind: subject.listKind ?? `${itemType.kind}List`, metadata };
    // Kubernetes leaves the type out of a built-in list's items.
    const isUntyped = !subject.isCustom && !media.as;
    const prefix = `${JSON.stringify(itemType).slice(0, -1)},`;
    return {
      head,
      field: "items",
      items,
      valueOf: (item) =>
        isUntyped ? { ...item.object, kind: undefined, apiVersion: undefined } : this.reshape(item).object,
      jsonOf: (item) => {
        const { json } = this.reshape(item);
        return isUntyped && json.startsWith(prefix) ? `{${json.slice(prefix.length)}` : json;
      },
    };
  }

  private rowsOf({ items, metadata }: Page): List<Encoded> {
    const { head, rowOf } = this.tableForm(metadata);
    const valueOf = ({ object }: Encoded): object => rowOf(object);
    return { head, field: "rows", items, valueOf, jsonOf: (item) => stringifyJson(valueOf(item)) };
  }

  private table(
    items: readonly Encoded<KubeObject>[],
    metadata: KubeObject["metadata"],
  ): KubeObject & { rows: object[] } {
    const { head, rowOf } = this.tableForm(metadata);
    this.hasSentColumns ||= items.length > 0;
    return { ...head, rows: items.map(({ object }) => rowOf(object)) };
  }

  private tableForm(metadata: KubeObject["metadata"]): TableForm {
    return tableForm(this.subject, metadata, {
      apiVersion: this.metaVersion,
      includeObject: this.options.includeObject,
      hasColumns: !this.hasSentColumns,
      nowMs: this.options.clock.nowMs(),
    });
  }

  private schemaOf(object: KubeObject): ObjectSchema {
    return isMeta(object, "Status") || isMeta(object, "PartialObjectMetadata")
      ? schemaNamed(`${META}.${object.kind}`)
      : this.subject.schema;
  }

  private protobufOf({ encodeProtobuf }: Protobuf, item: Encoded<KubeObject>): Uint8Array {
    return protobufObjects.of({ type: "", item }, () => encodeProtobuf(this.schemaOf(item.object), item.object));
  }

  private async encode(status: number, item: Encoded<KubeObject>): Promise<Reply> {
    const contentType = this.media.type;
    if (contentType === JSON_TYPE) return { status, contentType, body: `${stringifyJson(item.object, 2)}\n` };
    if (contentType === YAML_TYPE) return { status, contentType, body: (await loadYaml()).stringifyYaml(item.object) };
    return { status, contentType, body: this.protobufOf(await loadProtobuf(), item) };
  }
}

/** A custom resource may be called Status or Table too. */
function isMeta({ kind, apiVersion = "" }: KubeObject, name: string): boolean {
  return kind === name && (apiVersion === "v1" || apiVersion.startsWith("meta.k8s.io/"));
}

function isServed({ type, as, g, v }: MediaType, { isCustom }: Subject, shape: Shape): boolean {
  const isEncodingServed =
    type === JSON_TYPE ||
    (type === YAML_TYPE && shape !== "stream") ||
    (type === PROTOBUF_TYPE && (as ? as !== "Table" : !isCustom));
  if (!isEncodingServed || !as) return isEncodingServed;
  const isFormServed =
    as === "Table" || as === (shape === "list" ? "PartialObjectMetadataList" : "PartialObjectMetadata");
  return isFormServed && g === "meta.k8s.io" && (v === "v1" || v === "v1beta1");
}

/** Encodes only as fast as the client reads, so one that has stalled holds a piece, however large its objects are. */
function pieceWriter(
  encode: (event: StreamEvent) => Uint8Array,
): (outlet: Outlet, events: readonly StreamEvent[]) => Promise<void> | undefined {
  return function write(outlet, events): Promise<void> | undefined {
    let parts: Uint8Array[] = [];
    let length = 0;
    for (const [i, event] of events.entries()) {
      if (outlet.isClosed) break;
      const part = encode(event);
      parts.push(part);
      if ((length += part.length) < PIECE_LENGTH && i + 1 < events.length) continue;
      const waiting = outlet.write(parts.length === 1 ? part : Buffer.concat(parts, length));
      if (waiting && i + 1 === events.length) return waiting;
      if (waiting) return waiting.then(() => outlet.watchTurn()).then(() => write(outlet, events.slice(i + 1)));
      parts = [];
      length = 0;
    }
    return undefined;
  };
}
