/**
 * A log is a row of files that hold the command's bytes unchanged. The first is `BASE`, and each later one is
 * `BASE.OFFSET`, after its place in the whole. Beside each, `.times` holds pairs of doubles: an offset in the whole,
 * and when the bytes from there on were written.
 */

export interface Rotation {
  readonly fileBytes: number;
  readonly files: number;
}

export const DEFAULT_ROTATION: Rotation = { fileBytes: 32 * 2 ** 20, files: 8 };
export const TIMES_SUFFIX = ".times";
export const TIME_ENTRY_BYTES = 16;

/**
 * Copies standard input to the log; its arguments are the base and the rotation. It is text for `node -e` because it
 * outlives Berth, and with it any upgrade or removal of Berth's files. On a full disk it drops output and carries on.
 */
export const LOG_WRITER = `
for (const name of ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM"]) process.on("SIG" + name, () => {});
const fs = require("fs"), path = require("path");
const [base, fileBytes, files, mark] = process.argv.slice(1);
process.title = "berth-log " + mark;
const pathOf = (start) => (start ? base + "." + start : base);
const starts = fs.readdirSync(path.dirname(base))
  .filter((name) => name.startsWith(path.basename(base) + "."))
  .map((name) => Number(name.slice(path.basename(base).length + 1)))
  .filter(Number.isInteger).concat(0).sort((a, b) => a - b);
let data, times, offset, used, lastMs;
function open(start) {
  const opened = [fs.openSync(pathOf(start) + "${TIMES_SUFFIX}", "a", 0o600), fs.openSync(pathOf(start), "a", 0o600)];
  if (data) [times, data].forEach((fd) => fs.closeSync(fd));
  [times, data] = opened;
  used = fs.fstatSync(data).size;
  offset = start + used;
  lastMs = 0;
}
function stamp(at, ms) {
  if (ms !== lastMs) used += fs.writeSync(times, new Float64Array([at, ms]));
  lastMs = ms;
}
open(starts.at(-1));
if (used > 0 && fs.fstatSync(times).size === 0) stamp(starts.at(-1), Math.floor(fs.fstatSync(data).mtimeMs));
const buffer = Buffer.allocUnsafe(65536);
for (let length; (length = fs.readSync(0, buffer)) > 0; ) {
  try {
    if (used >= fileBytes && offset > starts.at(-1)) {
      open(offset);
      starts.push(offset);
      for (const start of starts.splice(0, starts.length - files))
        for (const suffix of ["", "${TIMES_SUFFIX}"]) fs.rmSync(pathOf(start) + suffix, { force: true });
    }
    stamp(offset, Date.now());
    const written = fs.writeSync(data, buffer, 0, length);
    offset += written;
    used += written;
  } catch {}
}`;
