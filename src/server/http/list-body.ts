/** Lists are written in pieces, so that a long one is never in memory whole and other requests are served meanwhile. */
import { stringifyJson } from "../../api/codec/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import { loadProtobuf, loadYaml } from "./codecs.ts";
import type { Outlet } from "./outlet.ts";

const PIECE_LENGTH = 1 << 17;
/** YAML takes thirty times as long as JSON to write. */
const YAML_PIECE_LENGTH = 1 << 15;
/** Protobuf begins with its length. Items beyond these bytes are encoded twice, first only to be measured. */
export const KEPT_PROTOBUF_BYTES = 16 << 20;

export interface List<Item> {
  /** All but the items. */
  readonly head: KubeObject;
  readonly field: "items" | "rows";
  readonly items: readonly Item[];
  readonly valueOf: (item: Item) => object;
  /** Compact. */
  readonly jsonOf: (item: Item) => string;
}

interface Layout<Item> {
  readonly opening: string;
  readonly textOf: (item: Item) => string;
  readonly separator: string;
  readonly closing: string;
}

export function writeJsonList<Item>(outlet: Outlet, { head, field, items, jsonOf }: List<Item>): Promise<void> {
  const opening = `${stringifyJson(head).slice(0, -1)},"${field}":[`;
  return writeText(outlet, items, { opening, textOf: jsonOf, separator: ",", closing: "]}" });
}

export function writePrettyList<Item>(outlet: Outlet, { head, field, items, valueOf }: List<Item>): Promise<void> {
  return writeText(outlet, items, {
    opening: `${stringifyJson(head, 2).slice(0, -2)},\n  "${field}": [`,
    textOf: (item) => `\n${stringifyJson(valueOf(item), 2)}`.replaceAll("\n", "\n    "),
    separator: ",",
    closing: items.length > 0 ? "\n  ]\n}\n" : "]\n}\n",
  });
}

export async function writeYamlList<Item>(outlet: Outlet, { head, field, items, valueOf }: List<Item>): Promise<void> {
  const { stringifyYaml } = await loadYaml();
  const opening = `${stringifyYaml(head)}${field}:${items.length > 0 ? "" : " []"}\n`;
  const textOf = (item: Item): string => stringifyYaml([valueOf(item)]);
  return writeText(outlet, items, { opening, textOf, separator: "", closing: "" }, YAML_PIECE_LENGTH);
}

async function writeText<Item>(
  outlet: Outlet,
  items: readonly Item[],
  { opening, textOf, separator, closing }: Layout<Item>,
  pieceLength = PIECE_LENGTH,
): Promise<void> {
  let piece = opening;
  for (const [i, item] of items.entries()) {
    piece += i === 0 ? textOf(item) : separator + textOf(item);
    if (piece.length < pieceLength) continue;
    await outlet.write(piece);
    await outlet.turn();
    if (outlet.isClosed) return;
    piece = "";
  }
  await outlet.write(piece + closing);
}

export async function writeProtobufList<Item>(
  outlet: Outlet,
  { head, items, valueOf }: List<Item>,
  itemSchema: ObjectSchema,
): Promise<void> {
  const { encodeListHead, encodeListItem } = await loadProtobuf();
  function* piecesOf(some: readonly Item[]): Generator<Uint8Array[]> {
    let [parts, length]: [Uint8Array[], number] = [[], 0];
    for (const item of some) {
      if (outlet.isClosed) return;
      const part = encodeListItem(itemSchema, valueOf(item));
      parts.push(part);
      if ((length += part.length) < PIECE_LENGTH) continue;
      yield parts;
      [parts, length] = [[], 0];
    }
    yield parts;
  }

  const kept: Uint8Array[] = [];
  let keptItems = 0;
  let bytes = 0;
  for (const parts of piecesOf(items)) {
    if (bytes < KEPT_PROTOBUF_BYTES) {
      kept.push(Buffer.concat(parts));
      keptItems += parts.length;
    }
    for (const { length } of parts) bytes += length;
    if (bytes >= PIECE_LENGTH) await outlet.turn();
  }
  await outlet.write(encodeListHead(head, bytes));
  for (const piece of kept.splice(0)) await outlet.write(piece);
  for (const parts of piecesOf(items.slice(keptItems))) {
    await outlet.write(Buffer.concat(parts));
    await outlet.turn();
  }
}
