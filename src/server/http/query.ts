import { badRequest } from "../../api/errors.ts";

/** Query parameters, read as Kubernetes reads them. */
export class Query {
  private readonly parameters: URLSearchParams | undefined;

  constructor(search: string) {
    this.parameters = search ? new URLSearchParams(search) : undefined;
  }

  text(name: string): string | undefined {
    return this.parameters?.get(name) ?? undefined;
  }

  all(name: string): string[] {
    return this.parameters?.getAll(name) ?? [];
  }

  /** Anything but `0` and `false` is true, even nothing. */
  flag(name: string): boolean | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : text !== "0" && text.toLowerCase() !== "false";
  }

  integer(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (!/^[+-]?\d{1,19}$/.test(text)) throw badRequest(`${name} must be an integer, not ${JSON.stringify(text)}`);
    return Number(text);
  }
}
