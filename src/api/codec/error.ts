/** The steps from the root to a value: members by name, list items by number. */
export type Steps = readonly (string | number)[];

export function formatPath(steps: Steps): string {
  return steps.map((step, at) => (typeof step === "number" ? `[${step}]` : at === 0 ? step : `.${step}`)).join("");
}

/** Keeps what a user sent from swamping a message. */
export function abbreviate(text: string): string {
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}

/** Input that cannot be read: bad syntax, a value of the wrong type, or a limit passed. */
export class DecodeError extends Error {
  override readonly name = "DecodeError";
  /** A field's path, or a line and column. Empty if the fault is with the whole input. */
  readonly path: string;
  readonly detail: string;

  constructor(detail: string, path = "") {
    super(path ? `${abbreviate(path)}: ${detail}` : detail);
    this.path = path;
    this.detail = detail;
  }
}
