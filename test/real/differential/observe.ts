/** Reduces a reply to what two correct servers must agree on, and lists where two such observations differ. */
import type { Reply } from "./http.ts";

export interface Observing {
  /** Also compares an error's message. */
  message?: boolean;
  /** Compares this in place of the body of a success. */
  pick?: (body: any, reply: Reply) => unknown;
}

const A_DAY_MS = 86_400_000;
const VOLATILE_TEXT: [RegExp, string | ((text: string) => string)][] = [
  [/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, "<uid>"],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Math.abs(Date.parse(time) - Date.now()) < A_DAY_MS ? "<now>" : time)],
  [/(kube-api-access|generated)-[a-z0-9]{5}/g, "$1-<random>"],
  [/\b10\.96\.\d+\.\d+/g, "<cluster IP>"],
];
const OPAQUE_KEYS = new Set(["resourceVersion", "continue"]);
const ALLOCATED_KEYS = new Set(["nodePort", "healthCheckNodePort"]);

const sortedBy = (list, key) => list.toSorted((a, b) => key(a).localeCompare(key(b)));

function normal(value: any, key = ""): unknown {
  if (OPAQUE_KEYS.has(key) && typeof value === "string") return value ? `<${key}>` : undefined;
  if (ALLOCATED_KEYS.has(key) && value >= 30_000) return "<node port>";
  if (typeof value === "string")
    return VOLATILE_TEXT.reduce((text, [from, to]) => text.replace(from, to as string), value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    // Entries are ordered by their times, and a second may end between two writes on one server only.
    const items =
      key === "managedFields"
        ? sortedBy(value, (e) => `${e.operation} ${e.manager} ${e.subresource} ${e.apiVersion}`)
        : value;
    return items.map((item) => normal(item));
  }
  const plain = value.kind === "Table" ? plainTable(value) : value.status === "Failure" ? plainFailure(value) : value;
  return Object.fromEntries(Object.entries(plain).map(([name, member]) => [normal(name), normal(member, name)]));
}

/** Descriptions are each project's own prose, and ages move. */
function plainTable(table) {
  const ageless = (cell) => (typeof cell === "string" ? cell.replace(/^(\d+[smhdy]){1,2}$/, "<age>") : cell);
  return {
    ...table,
    columnDefinitions: table.columnDefinitions?.map((column) => ({ ...column, description: undefined })),
    rows: table.rows?.map((row) => ({ ...row, cells: row.cells.map(ageless) })),
  };
}

function plainFailure({ details: { causes = [], ...details } = {}, ...status }) {
  const distinct = new Set(causes.map(({ reason = "", field = "" }) => `${reason} ${field}`));
  return {
    ...status,
    message: undefined,
    details,
    causes: [...distinct].sort((a, b) => a.localeCompare(b)).join("; "),
  };
}

/** Clients match on the warnings of strict decoding. The others must name the same field, in any words. */
function plainWarning(header: string): string {
  const text = header.replace(/^299 - "|"$/g, "");
  return /^(unknown|duplicate) field/.test(text) ? text : (/^\S+(?=:)/.exec(text)?.[0] ?? "<prose>");
}

export function observe(reply: Reply, { message, pick }: Observing) {
  const { code, body } = reply;
  return {
    code,
    type: reply.headers["content-type"],
    warnings: [...new Set(reply.warnings.map(plainWarning))].sort().join("; "),
    message: message ? normal(body?.message) : undefined,
    body: normal(pick && code < 400 ? pick(body, reply) : body),
  };
}

export function brief(value: unknown, length = 200): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

export function differences(real: any, berth: any, path = ""): string[] {
  const comparable = [real, berth].every((side) => typeof side === "object" && side !== null);
  if (!comparable || Array.isArray(real) !== Array.isArray(berth))
    return real === berth ? [] : [`${path}: real ${brief(real, 400)}, berth ${brief(berth, 400)}`];
  const own = (holder, key) => (Object.hasOwn(holder, key) ? holder[key] : undefined);
  return [...new Set([...Object.keys(real), ...Object.keys(berth)])].flatMap((key) =>
    differences(own(real, key), own(berth, key), path ? `${path}.${key}` : key),
  );
}
