import type { JsonObject } from "../json.ts";
import { closingQuote, parseTrustedJson } from "./json.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const VALUES_PER_PLACE = 8;
/** Where this many in a row were new, as each object's metadata is, only the latest is remembered for a while. */
const MOST_MISSES = 64;
const MISSES_UNTIL_RETRY = 1024;
/** Keys can be data, such as an address. What is below the keys beyond these is parsed as usual. */
const KEYS_PER_PLACE = 64;
const MOST_PLACES = 8192;
/** A remembered value keeps the whole of its text in memory. */
const LONGEST_REMEMBERED_TEXT = 1 << 16;

const isOpening = (code: number): boolean => code === OPEN_OBJECT || code === OPEN_LIST;
const isClosing = (code: number): boolean => code === CLOSE_OBJECT || code === CLOSE_LIST;

/** A path within documents, with the lists and objects last seen there, the latest first. */
class Place {
  readonly key: string | number;
  readonly recent: { readonly text: string; readonly value: unknown }[] = [];
  /** By their keys as written. */
  readonly below = new Map<string | number, Place>();
  private misses = 0;

  constructor(key: string | number) {
    this.key = key;
  }

  /** JSON marks its own end, so a text that matches from the first character is the whole value. */
  find(document: string, start: number): Place["recent"][number] | undefined {
    for (const known of this.recent) {
      const end = start + known.text.length;
      if (
        end <= document.length &&
        isClosing(document.charCodeAt(end - 1)) &&
        document.slice(start, end) === known.text
      ) {
        this.misses = 0;
        return known;
      }
    }
    return undefined;
  }

  remember(text: string, value: unknown): void {
    const most = ++this.misses % MISSES_UNTIL_RETRY > MOST_MISSES ? 1 : VALUES_PER_PLACE;
    while (this.recent.length >= most) this.recent.pop();
    this.recent.unshift({ text, value });
  }
}

/** A list or an object in the document being read. */
interface Part {
  readonly parent: Part | undefined;
  readonly place: Place;
  readonly start: number;
  end: number;
  /** In a list, the index of the item being read. */
  index: number | undefined;
  value: unknown;
}

/**
 * Parses many similar documents, as `stringifyJson` wrote them. A list or an object that a recent one had at the same
 * path is shared with it and not parsed again, so pods of one owner take a fraction of the time and the memory.
 */
export class SharingParser {
  private root = new Place("");
  private places = 0;

  parse(document: string): unknown {
    if (document.length > LONGEST_REMEMBERED_TEXT) return parseTrustedJson(document);
    if (this.places > MOST_PLACES) [this.root, this.places] = [new Place(""), 0];
    const parts: Part[] = [];
    const whole = parseTrustedJson(this.withoutKnownParts(document, parts));
    for (const part of parts) {
      const { parent, place, start, end } = part;
      const holder = parent?.value as JsonObject | undefined;
      if (holder === undefined) part.value = whole;
      // The key is the holder's own already, so even `__proto__` is safe to assign.
      else if (part.value !== undefined) holder[place.key] = part.value;
      else place.remember(document.slice(start, end), (part.value = holder[place.key]));
    }
    return whole;
  }

  /** Gives the text with a zero for each part that is known, and lists the parts that it met, outermost first. */
  private withoutKnownParts(document: string, parts: Part[]): string {
    let rest = "";
    let copied = 0;
    let open: Part | undefined;
    let keyStart = 0;
    /** The depth within a part that has no place. */
    let skipped = 0;
    for (let at = 0; at < document.length; at++) {
      const code = document.charCodeAt(at);
      if (code === QUOTE) at = closingQuote(document, (keyStart = at));
      else if (skipped > 0) skipped += Number(isOpening(code)) - Number(isClosing(code));
      else if (code === COMMA && open?.index !== undefined) open.index++;
      else if (isClosing(code) && open) {
        open.end = at + 1;
        open = open.parent;
      } else if (isOpening(code)) {
        const place = open ? this.placeBelow(open.place, open.index ?? document.slice(keyStart, at - 1)) : this.root;
        if (place === undefined) {
          skipped++;
          continue;
        }
        const known = place.find(document, at);
        const index = code === OPEN_LIST ? 0 : undefined;
        const part: Part = { parent: open, place, start: at, end: 0, index, value: known?.value };
        parts.push(part);
        if (known === undefined) open = part;
        else {
          rest += `${document.slice(copied, at)}0`;
          copied = at + known.text.length;
          at = copied - 1;
        }
      }
    }
    return rest + document.slice(copied);
  }

  private placeBelow({ below }: Place, written: string | number): Place | undefined {
    let place = below.get(written);
    if (place === undefined && below.size < KEYS_PER_PLACE) {
      place = new Place(typeof written === "number" ? written : String(parseTrustedJson(written)));
      below.set(written, place);
      this.places++;
    }
    return place;
  }
}
