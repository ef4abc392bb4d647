import { expect, test } from "vitest";
import { findViolation } from "./linearizability.ts";
import { expectedStretch } from "./watchers.ts";

const at = (version, data, uid = "u") => ({ uid, version, data });
const call = (start, end, verb, more) => ({ start, end, verb, name: "a", ...more });
const wrote = (start, end, verb, version, data, more?) =>
  call(start, end, verb, { data, reply: { code: 200, object: at(version, data) }, ...more });
const read = (start, end, object) => call(start, end, "get", { reply: { code: object ? 200 : 404, object } });
const listed = (start, end, version, items) => call(start, end, "list", { reply: { code: 200, version, items } });
const answered = (start, end, verb, code, more?) => call(start, end, verb, { reply: { code }, ...more });
const [X, Y, Z] = [{ v: "x" }, { v: "y" }, { w: "z" }];
const made = wrote(1, 2, "create", 5, X);
const changed = wrote(3, 4, "update", 6, Y);
const cutOff = call(3, 4, "update", { data: Y });

test.each([
  ["a read during a write sees the old", [made, wrote(3, 6, "update", 6, Y), read(4, 5, at(5, X))]],
  ["a read during a write sees the new", [made, wrote(3, 6, "update", 6, Y), read(4, 5, at(6, Y))]],
  [
    "writes take effect out of the order of their starts",
    [made, wrote(3, 6, "update", 7, Y), wrote(4, 5, "update", 6, Z)],
  ],
  ["a cut-off write took effect", [made, cutOff, read(5, 6, at(9, Y))]],
  ["a cut-off write did not", [made, cutOff, read(5, 6, at(5, X))]],
  ["a stale precondition is refused", [made, changed, answered(5, 6, "delete", 409, { ifVersion: 5 })]],
  ["a failed commit changes nothing", [made, answered(3, 4, "update", 500, { data: Y }), read(5, 6, at(5, X))]],
])("a history is linearizable where %s", (_, history) => {
  expect(findViolation(history)).toBeUndefined();
});

test.each([
  ["a read is stale", [made, changed, read(5, 6, at(5, X))]],
  ["an acknowledged create is lost", [made, read(3, 4, undefined)]],
  ["a deleted object comes back", [made, answered(3, 4, "delete", 200), read(5, 6, at(5, X))]],
  ["reads go backwards", [made, wrote(3, 9, "update", 6, Y), read(4, 5, at(6, Y)), read(6, 7, at(5, X))]],
  ["a name is created twice", [wrote(1, 4, "create", 5, X), wrote(2, 3, "create", 6, Y)]],
  ["two writes pass one precondition", [made, ...[6, 7].map((v) => wrote(3, 4, "update", v, { v }, { ifVersion: 5 }))]],
  ["a precondition on the uid is ignored", [made, answered(3, 4, "delete", 200, { ifUid: "other" })]],
  ["a true precondition is refused", [made, answered(3, 4, "update", 409, { data: Y, ifVersion: 5 })]],
  ["a patch loses another's field", [made, wrote(3, 4, "patch", 6, Z)]],
  [
    "a refusal rests on a write that no reader sees",
    [wrote(1, 9, "create", 5, X), answered(2, 3, "create", 409), read(4, 5)],
  ],
  ["a failed write shows", [made, answered(3, 4, "update", 500, { data: Y }), read(5, 6, at(6, Y))]],
  ["a cut-off write shows and then goes", [made, cutOff, read(5, 6, at(6, Y)), read(7, 8, at(5, X))]],
  ["a version is used again", [made, wrote(3, 4, "create", 5, Y, { name: "b" })]],
  [
    "a version that only a list gave is used again",
    [made, listed(3, 4, 8, { a: at(5, X) }), wrote(5, 6, "update", 8, Y)],
  ],
  ["a list is older than its items", [made, listed(3, 4, 4, { a: at(5, X) })]],
  [
    "a list mixes two moments",
    [
      made,
      wrote(4, 5, "update", 6, Y),
      wrote(6, 7, "create", 7, Z, { name: "b" }),
      listed(3, 8, 7, { a: at(5, X), b: at(7, Z) }),
    ],
  ],
])("a history is refused where %s", (_, history) => {
  expect(findViolation(history)).toBeDefined();
});

test("a watcher is expected to see objects enter and leave its selection", () => {
  const commits = [["left"], ["left"], ["right"], ["right"], ["left"], ["left", true], ["left"]].map(
    ([side, isDeletion], i) => ({ isDeletion, object: { side, metadata: { name: "a", resourceVersion: `${i + 1}` } } }),
  );
  expect(expectedStretch(commits, ({ side }) => side === "left", { from: 1, upTo: 6 })).toEqual({
    initial: ["ADDED a 1"],
    from: 1,
    upTo: 6,
    events: ["MODIFIED a 2", "DELETED a 3", "ADDED a 5", "DELETED a 6"],
  });
});
