/** `authorizer.group("apps").resource("deployments").check("get").allowed()`, and its kin. */
import { fail } from "../errors.ts";
import { method, type Overload } from "../overload.ts";
import { BOOL, opaqueType, STRING, type Type } from "../types.ts";
import { CelMap, LibraryValue, type Value } from "../values.ts";

/** A question is dear, so that one expression can ask two. */
const CHECK_COST = 350_000;

interface ResourceQuestion {
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
}
type Question = ResourceQuestion | { readonly path: string };

/** Whose rights are asked about. The host gives it. */
export interface Principal {
  /** What `authorizer.requestResource` stands for. */
  readonly request: Question;
  allows(access: Question & { readonly verb: string }): boolean;
  forAccount(namespace: string, name: string): AuthorizerValue;
}

/** A question that is being put together, or its answer. */
class Step extends LibraryValue {
  readonly typeName: string;
  readonly principal: Principal;
  readonly question: Question;
  readonly isAllowed: boolean;

  constructor({ name }: Type, principal: Principal, question: Question, isAllowed = false) {
    super();
    this.typeName = name;
    this.principal = principal;
    this.question = question;
    this.isAllowed = isAllowed;
  }

  equals(other: Value): boolean {
    return other === this;
  }
}

function stepType(shortName: string): Type<Step> {
  const name = `kubernetes.authorization.${shortName}`;
  return { kind: "opaque", name, holds: (value): value is Step => value instanceof Step && value.typeName === name };
}

const PATH_CHECK = stepType("PathCheck");
const GROUP_CHECK = stepType("GroupCheck");
const RESOURCE_CHECK = stepType("ResourceCheck");
const DECISION = stepType("Decision");

/** It is a map only so that `requestResource` can be selected. */
export class AuthorizerValue extends CelMap {
  readonly size = 1;
  readonly principal: Principal;

  constructor(principal: Principal) {
    super();
    this.principal = principal;
  }

  keys(): string[] {
    return ["requestResource"];
  }

  get(key: Value): Value | undefined {
    return key === "requestResource" ? new Step(RESOURCE_CHECK, this.principal, this.principal.request) : undefined;
  }
}

export const AUTHORIZER: Type<AuthorizerValue> = {
  ...opaqueType("kubernetes.authorization.Authorizer", AuthorizerValue),
  field: (name) => (name === "requestResource" ? RESOURCE_CHECK : undefined),
};

const filled = (text: string, what: string): string => (text.trim() ? text : fail(`${what} must not be empty`));

const narrowed = ({ principal, question }: Step, more: Partial<ResourceQuestion>): Step =>
  new Step(RESOURCE_CHECK, principal, { ...question, ...more });

const decide = ({ principal, question }: Step, verb: string): Step =>
  new Step(DECISION, principal, question, principal.allows({ ...question, verb }));

export function authorization(): Overload[] {
  return [
    method(
      "path",
      [AUTHORIZER, STRING],
      PATH_CHECK,
      ({ principal }, path) => new Step(PATH_CHECK, principal, { path: filled(path, "path") }),
    ),
    method(
      "group",
      [AUTHORIZER, STRING],
      GROUP_CHECK,
      ({ principal }, group) =>
        new Step(GROUP_CHECK, principal, { group, resource: "", subresource: "", namespace: "", name: "" }),
    ),
    method("serviceAccount", [AUTHORIZER, STRING, STRING], AUTHORIZER, ({ principal }, namespace, name) =>
      principal.forAccount(namespace, name),
    ),
    method("resource", [GROUP_CHECK, STRING], RESOURCE_CHECK, (step, name) =>
      narrowed(step, { resource: filled(name, "resource") }),
    ),
    ...["subresource", "namespace", "name"].map((part) =>
      method(part, [RESOURCE_CHECK, STRING], RESOURCE_CHECK, (step, value) => narrowed(step, { [part]: value })),
    ),
    // RBAC grants nothing by selector, so these change no answer.
    ...["fieldSelector", "labelSelector"].map((name) =>
      method(name, [RESOURCE_CHECK, STRING], RESOURCE_CHECK, (step) => step),
    ),
    ...[PATH_CHECK, RESOURCE_CHECK].map((type) =>
      method("check", [type, STRING], DECISION, decide, { cost: () => CHECK_COST }),
    ),
    method("allowed", [DECISION], BOOL, ({ isAllowed }) => isAllowed),
    method("reason", [DECISION], STRING, ({ isAllowed }) => (isAllowed ? "RBAC: allowed" : "")),
    method("errored", [DECISION], BOOL, () => false),
    method("error", [DECISION], STRING, () => ""),
  ];
}
