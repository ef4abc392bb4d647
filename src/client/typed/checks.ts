/** Test runners do not check types, and a misspelt `labelSelector` or `dryRun` that was ignored would destroy objects. */
import { isJsonObject } from "../../api/json.ts";
import { isResource } from "../../api/resource.ts";

export const CLIENT_OPTIONS = ["namespace", "fieldManager", "fieldValidation", "onWarning", "onError"] as const;

export function checkOptions<Options>(
  caller: string,
  options: Options,
  known: readonly (keyof Options & string)[],
): void {
  const choice = `choose from ${known.join(", ")}`;
  if (!isJsonObject(options)) throw new TypeError(`${caller} takes an object of options; ${choice}`);
  const stray = Object.keys(options).find((name) => !known.some((other) => other === name));
  if (stray !== undefined) throw new TypeError(`${caller} has no option "${stray}"; ${choice}`);
}

const READ = ["signal"];
const SELECTION = ["namespace", "labelSelector", "fieldSelector"];
const LIST = [...SELECTION, ...READ];
const WRITE = ["dryRun", "fieldManager", "fieldValidation", "subresource", ...READ];
const DELETE = ["dryRun", "gracePeriodSeconds", "preconditions", "propagationPolicy", ...READ];

const CALL_OPTIONS = {
  get: READ,
  call: READ,
  waitFor: READ,
  list: LIST,
  informer: LIST,
  watch: [...LIST, "resourceVersion"],
  reconcile: [...LIST, "owns", "watches", "concurrency"],
  create: WRITE,
  update: WRITE,
  patch: WRITE,
  apply: [...WRITE, "force"],
  delete: DELETE,
  deleteCollection: [...SELECTION, ...DELETE],
};

export function checkCall(call: keyof typeof CALL_OPTIONS, resource: unknown, options: object): void {
  if (!isResource(resource)) throw new TypeError(`${call} takes a resource first, such as pods from "berth/client"`);
  const given = options as Readonly<Record<string, unknown>>;
  checkOptions(call, given, CALL_OPTIONS[call]);
  const wrong = SELECTION.find((name) => given[name] !== undefined && typeof given[name] !== "string");
  if (wrong) throw new TypeError(`${call} takes ${wrong} as text`);
}
