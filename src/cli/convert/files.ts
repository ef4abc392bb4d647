import { randomUUID } from "node:crypto";
import { readdirSync, realpathSync, statSync } from "node:fs";
import { open, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { encodingOf } from "../../api/codec/yaml.ts";
import { countLines } from "./source.ts";
import { BrokenText } from "./text.ts";

const MANIFEST_NAME = /\.(ya?ml|json)$/i;
const BYTE_ORDER_MARK = "\uFEFF";

export interface Found {
  readonly path: string;
  /** It was named, rather than met in a folder. */
  readonly isNamed: boolean;
}

/**
 * The files that the paths lead to, each once however many links lead to it. In a folder, hidden entries,
 * `node_modules` and links to folders are passed over.
 */
export function* findFiles(
  paths: readonly string[],
  onError: (path: string, error: unknown) => void,
): Generator<Found> {
  const seen = new Set<string>();
  function* visit(path: string, isNamed: boolean, mayEnter: boolean): Generator<Found> {
    try {
      const stats = statSync(path);
      if (stats.isDirectory()) {
        const entries = mayEnter ? readdirSync(path, { withFileTypes: true }) : [];
        for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
          const isWanted = entry.isDirectory() ? entry.name !== "node_modules" : MANIFEST_NAME.test(entry.name);
          if (isWanted && !entry.name.startsWith(".")) yield* visit(join(path, entry.name), false, entry.isDirectory());
        }
      } else if (stats.isFile()) {
        const real = realpathSync.native(path);
        if (seen.size < seen.add(real).size) yield { path, isNamed };
      } else if (isNamed) yield { path, isNamed };
    } catch (error) {
      onError(path, error);
    }
  }
  for (const path of paths) yield* path === "-" ? [{ path, isNamed: true }] : visit(path, true, true);
}

export interface FileText {
  readonly text: string;
  /** Gives a text the file's encoding, and its byte order mark if it had one. */
  encode(text: string): Buffer;
}

export function decodeFile(bytes: Uint8Array): FileText {
  const encoding = encodingOf(bytes);
  const whole = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  const mark = whole.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
  function encode(text: string): Buffer {
    const encoded = Buffer.from(mark + text, encoding === "utf-8" ? "utf8" : "utf16le");
    return encoding === "utf-16be" ? encoded.swap16() : encoded;
  }
  const text = whole.slice(mark.length);
  const damage = text.indexOf("\uFFFD");
  if (damage >= 0 && !encode(text).equals(bytes))
    throw new BrokenText(
      countLines(text.slice(0, damage)) + 1,
      `the text is not valid ${encoding.toUpperCase()}; save it as UTF-8`,
    );
  return { text, encode };
}

/** Replaces what the path leads to, with its mode and owner. No reader, and no crash, sees it half written. */
export async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  const target = await realpath(path);
  const stats = await stat(target);
  if (!stats.isFile()) throw new Error("it is not a plain file, so it cannot be replaced");
  const temporary = join(dirname(target), `.berth-${randomUUID()}`);
  const file = await open(temporary, "wx", 0o600);
  try {
    await file.writeFile(bytes);
    // Only root may give a file away; anybody else becomes its owner, as with an editor.
    await file.chown(stats.uid, stats.gid).catch(() => {});
    await file.chmod(stats.mode);
    await file.sync();
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}
