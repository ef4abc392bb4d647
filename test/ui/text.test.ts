import fc from "fast-check";
import { expect, test } from "vitest";
import { formatTable, redrawer } from "../../src/cli/terminal.ts";
import { escapeTexts, plainLog } from "../../web/text.ts";

test.each([
  ["colours", "\x1b[1;31mred\x1b[0m \x1b[38:5:1mtoo\x1b(B", "red too"],
  ["titles and links", "\x1b]0;title\x07a \x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "a link"],
  ["progress bars", "10%\r20%\r\n1/2\b\b\b2/2\n", "20%\n2/2\n"],
  ["tabs and binary", "a\tb\0\u202ec", "a\tb\\u0000\\u202ec"],
  ["a title without an end", "\x1b]0;title\nnext", "\nnext"],
])("the page's log shows %s as plain text", (_, text, shown) => expect(plainLog(text)).toBe(shown));

test("no log keeps a control character but tabs and newlines", () => {
  const unit = fc.constantFrom(..."\x1b[]\\;0ma\x07\b\r\n\t\x9b\u202e".split(""));
  const isPlain = (text) => !/[^\P{Cc}\t\n]|\u202e/u.test(plainLog(text));
  expect(fc.check(fc.property(fc.string({ unit, maxLength: 40 }), isPlain), { seed: 11 }).failed).toBe(false);
});

test("a frame's texts are escaped, and its ids kept", () => {
  const frame = { view: { lines: [{ id: "a\u202e", name: "a\u202e", notes: ["\x1b"], gpus: 1, user: null }] } };
  escapeTexts(frame);
  expect(frame.view.lines).toEqual([{ id: "a\u202e", name: "a\\u202e", notes: ["\\u001b"], gpus: 1, user: null }]);
});

test("a table lines up wide letters, and one long name shifts only its own row", () => {
  const long = "w".repeat(300);
  const rows = ["NAME", "日本語", "e\u0301", long].map((name) => [name, "x"]);
  expect(formatTable(rows)).toEqual(["NAME    x", "日本語  x", "e\u0301       x", `${long}  x`]);
});

test("a redrawn frame fits the screen, and says what is left out", () => {
  const written = [];
  const redraw = redrawer({ rows: 4, columns: 20, write: (text) => written.push(text) });
  redraw(["語".repeat(15), "b", "c", "d"], (line) => line);
  redraw(["a"], (line) => line);
  expect(written).toEqual([`${"語".repeat(9)}\nb\n… and 2 more lines\n`, "\x1b[3F\x1b[Ja\n"]);
});
