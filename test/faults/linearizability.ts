/**
 * Decides whether calls that overlapped in time could have happened one at a time, each at some instant between its start
 * and its end (the search of Wing and Gong, with Lowe's memo of dead ends).
 *
 * A call is `{ start, end, verb, name, data, ifVersion, ifUid, reply }`. Its reply is `{ code, object }`, or for a list
 * `{ code, items, version }`; an object is `{ uid, version, data }`. A call with no reply was cut off, and may or may not
 * have taken effect.
 */

import { isDeepStrictEqual } from "node:util";

const inOrder = (objects) => Object.entries(objects).sort(([a], [b]) => a.localeCompare(b));

/** The state once `seen` has been read under the name, if it could have been. What a cut-off write left open is now known. */
function reading(state, name, seen) {
  const held = state.objects[name];
  if (!held || !seen) return held === seen ? state : undefined;
  if (!isDeepStrictEqual(held.data, seen.data) || (held.uid ?? seen.uid) !== seen.uid) return undefined;
  if (held.version === undefined ? seen.version <= held.after : held.version !== seen.version) return undefined;
  return { version: Math.max(state.version, seen.version), objects: { ...state.objects, [name]: seen } };
}

function listing(state, { items, version }) {
  let next = state;
  for (const name of new Set([...Object.keys(state.objects), ...Object.keys(items)]))
    next &&= reading(next, name, items[name]);
  return next && version >= next.version ? { ...next, version } : undefined;
}

function refusalOf({ verb, ifVersion, ifUid }, held) {
  if (verb === "create") return held && 409;
  if (!held) return 404;
  return (ifVersion && ifVersion !== held.version) || (ifUid && ifUid !== held.uid) ? 409 : undefined;
}

function writing(state, { verb, name, data, reply }) {
  const { [name]: held, ...others } = state.objects;
  if (verb === "delete") return { ...state, objects: others };
  const made = { uid: held?.uid, data: verb === "patch" ? { ...held.data, ...data } : data, after: state.version };
  const next = { ...state, objects: { ...others, [name]: made } };
  return reply ? reading(next, name, reply.object) : next;
}

/** The states that the call can lead to. */
function statesAfter(state, call) {
  const { verb, name, reply } = call;
  const isRead = verb === "get" || verb === "list";
  // The server says so when a commit fails, and then nothing has changed.
  if (isRead ? !reply : reply?.code === 500) return [state];
  if (verb === "list") return [reply.code === 200 && listing(state, reply)];
  const refusal = refusalOf(call, state.objects[name]);
  if (!reply) return refusal ? [state] : [writing(state, call), state];
  if (refusal || reply.code >= 300) return [refusal === reply.code && state];
  return [isRead ? reading(state, name, reply.object) : writing(state, call)];
}

/** Nothing if they are linearizable. Otherwise, the calls of which none could come next where the search got furthest. */
export function findViolation(history, initial = { version: 0, objects: {} }) {
  const calls = history.toSorted((a, b) => a.start - b.start);
  const tried = new Set();
  let furthest = { done: -1 };
  // `open` holds the calls before `next` that have not been placed.
  const due = [{ state: initial, open: [], next: 0 }];
  for (let at; (at = due.pop());) {
    let { next } = at;
    const open = [...at.open];
    let firstEnd = Math.min(...open.map((i) => calls[i].end));
    for (; next < calls.length && calls[next].start < firstEnd; next++) {
      open.push(next);
      firstEnd = Math.min(firstEnd, calls[next].end);
    }
    if (open.length === 0) return undefined;
    const candidates = open.filter((i) => calls[i].start < firstEnd);
    if (next - open.length > furthest.done)
      furthest = { done: next - open.length, state: at.state, calls: candidates.map((i) => calls[i]) };
    for (const i of candidates.toReversed()) {
      for (const state of statesAfter(at.state, calls[i]).filter(Boolean)) {
        const rest = open.filter((other) => other !== i);
        const key = JSON.stringify([next, rest, state.version, inOrder(state.objects)]);
        if (!tried.has(key)) due.push({ state, open: rest, next });
        tried.add(key);
      }
    }
  }
  return furthest;
}
