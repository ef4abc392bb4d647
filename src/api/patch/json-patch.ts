import { ApiError, badRequest, tooLarge } from "../errors.ts";
import { getOwn, isJsonObject, jsonEqual, type JsonObject, setOwn } from "../json.ts";

export const MAX_JSON_PATCH_OPERATIONS = 10_000;
/** Each `copy` can double a document, so their total is held to the size of a request body. */
export const MAX_JSON_PATCH_COPY_BYTES = 3 * 1024 * 1024;

type Container = JsonObject | unknown[];

/**
 * JSON patch (RFC 6902), with the liberties that Kubernetes takes: a negative index counts from the end, an
 * absent member reads as null, and `replace` may set one. The result shares what is untouched with the target.
 */
export function applyJsonPatch(target: unknown, operations: unknown): unknown {
  if (!Array.isArray(operations) || !operations.every(isJsonObject))
    throw badRequest("a JSON patch must be a list of operations, each an object with an op and a path");
  if (operations.length > MAX_JSON_PATCH_OPERATIONS)
    throw tooLarge(
      `The allowed maximum operations in a JSON patch is ${MAX_JSON_PATCH_OPERATIONS}, got ${operations.length}`,
    );
  const document = new PatchedDocument(target);
  for (const operation of operations) document.apply(operation);
  return document.root;
}

function isContainer(value: unknown): value is Container {
  return typeof value === "object" && value !== null;
}

class PatchedDocument {
  root: unknown;
  /** Containers made here and held in one place only, which later operations may change without copying again. */
  private readonly writable = new Set<Container>();
  private copiedBytes = 0;
  private index = -1;
  private operation: JsonObject = {};

  constructor(root: unknown) {
    this.root = root;
  }

  apply(operation: JsonObject): void {
    this.index++;
    this.operation = operation;
    const path = this.pointer("path");
    const value = operation.value ?? null;
    switch (operation.op) {
      case "add":
        return this.put(path, value, "insert");
      case "replace":
        return this.put(path, value, "overwrite");
      case "remove":
        return void this.take(path);
      case "move":
        return this.put(path, this.take(this.pointer("from")), "insert");
      case "copy":
        return this.put(path, this.share(this.read(this.pointer("from"))), "insert");
      case "test":
        if (!jsonEqual(this.read(path), value)) this.refuse("test failed");
        return;
      default:
        this.refuse("op must be add, remove, replace, move, copy or test");
    }
  }

  private refuse(cause: string): never {
    const { op, path } = this.operation;
    const what = typeof op === "string" && typeof path === "string" ? ` (${op} ${path})` : "";
    throw new ApiError(422, "Invalid", `JSON patch operation ${this.index}${what} does not apply: ${cause}`, {});
  }

  private pointer(member: "path" | "from"): string[] {
    const text = this.operation[member];
    if (typeof text !== "string" || (text !== "" && !text.startsWith("/")))
      this.refuse(`${member} must be a string that starts with "/"`);
    return text
      .split("/")
      .slice(1)
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  }

  private position(step: string, places: number): number {
    const written = /^[+-]?\d+$/.test(step) ? Number(step) : Number.NaN;
    if (!(written < places && written >= -places)) this.refuse(`the list has no index "${step}"`);
    return written < 0 ? written + places : written;
  }

  private member(holder: unknown, step: string): unknown {
    if (!isContainer(holder)) this.refuse(`there is no object or list to hold "${step}"`);
    return Array.isArray(holder) ? holder[this.position(step, holder.length)] : getOwn(holder, step);
  }

  private read(path: readonly string[]): unknown {
    return path.reduce((holder: unknown, step) => this.member(holder, step), this.root) ?? null;
  }

  private makeWritable(value: unknown, step: string): Container {
    if (!isContainer(value)) this.refuse(`there is no object or list to hold "${step}"`);
    if (this.writable.has(value)) return value;
    const copy = Array.isArray(value) ? [...value] : { ...value };
    this.writable.add(copy);
    return copy;
  }

  private overwrite(holder: Container, step: string, value: unknown): void {
    if (Array.isArray(holder)) holder[this.position(step, holder.length)] = value;
    else setOwn(holder, step, value);
  }

  /** Makes the containers down to the path's last step writable, and returns that step with its holder. */
  private open([first, ...rest]: readonly string[]): { holder: Container; step: string } {
    if (first === undefined) this.refuse("the whole document can only be replaced");
    let step = first;
    let holder = this.makeWritable(this.root, step);
    this.root = holder;
    for (const next of rest) {
      const child = this.makeWritable(this.member(holder, step), next);
      this.overwrite(holder, step, child);
      holder = child;
      step = next;
    }
    return { holder, step };
  }

  private put(path: readonly string[], value: unknown, mode: "insert" | "overwrite"): void {
    if (path.length === 0 && mode === "overwrite") {
      if (!isContainer(value)) this.refuse("the document must be an object");
      this.root = value;
      return;
    }
    const { holder, step } = this.open(path);
    if (mode === "overwrite" || !Array.isArray(holder)) this.overwrite(holder, step, value);
    else holder.splice(step === "-" ? holder.length : this.position(step, holder.length + 1), 0, value);
  }

  private take(path: readonly string[]): unknown {
    const { holder, step } = this.open(path);
    const value = this.member(holder, step);
    if (value === undefined) this.refuse(`there is no "${step}"`);
    if (Array.isArray(holder)) holder.splice(this.position(step, holder.length), 1);
    else delete holder[step];
    return value;
  }

  /** Readies a value to be held in a second place, and charges about its size as JSON. */
  private share(value: unknown): unknown {
    const pending = [value];
    while (pending.length > 0) {
      const next = pending.pop();
      this.copiedBytes += typeof next === "string" ? next.length + 3 : 3;
      if (this.copiedBytes > MAX_JSON_PATCH_COPY_BYTES)
        this.refuse(`copies may add at most ${MAX_JSON_PATCH_COPY_BYTES} bytes`);
      if (!isContainer(next)) continue;
      this.writable.delete(next);
      for (const member of Array.isArray(next) ? next : Object.entries(next).flat()) pending.push(member);
    }
    return value;
  }
}
