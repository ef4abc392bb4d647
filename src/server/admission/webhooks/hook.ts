import { randomUUID } from "node:crypto";
import { parseJson } from "../../../api/codec/json.ts";
import { ApiError, internalError, messageOf } from "../../../api/errors.ts";
import { isJsonObject, type JsonObject } from "../../../api/json.ts";
import type { Kind } from "../../../api/kind.ts";
import type { MutatingWebhook } from "../../../api/types/admissionregistration-v1.ts";
import type { Attempt, ServerContext } from "../../extension.ts";
import { WebhookError, type WebhookClient } from "../../webhook-client.ts";
import type { Scope } from "../review/expressions.ts";
import { loadExpressions } from "../review/load-expressions.ts";
import { compileMatcher, type Matcher } from "../review/matching.ts";
import { reviewOf, type Review } from "../review/request.ts";
import { refusal } from "../shared.ts";

const GROUP = "admission.k8s.io";
const MAX_WARNING_LENGTH = 4096;
const MAX_WARNINGS = 100;

/** A webhook has let the write through. */
export interface Approval {
  readonly review: Review;
  readonly patch: readonly unknown[];
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** v1beta1 made no promises about these members. */
function checkV1Reply(reply: JsonObject, response: JsonObject, uid: string, isMutating: boolean): string | undefined {
  if (response.uid !== uid) return `expected response.uid="${uid}"`;
  if (reply.apiVersion !== `${GROUP}/v1` || reply.kind !== "AdmissionReview")
    return `expected webhook response of ${GROUP}/v1, Kind=AdmissionReview`;
  if (!isMutating && (response.patch || response.patchType)) return "validating webhook may not return response.patch";
  if (Boolean(response.patch) !== Boolean(response.patchType))
    return "webhook returned only one of response.patch and response.patchType";
  return response.patch && response.patchType !== "JSONPatch" ? "unsupported patch type" : undefined;
}

function decodePatch(encoded: unknown): unknown[] {
  if (!encoded) return [];
  try {
    const patch = parseJson(Buffer.from(textOf(encoded), "base64").toString()) ?? [];
    if (Array.isArray(patch)) return patch;
    throw new Error("it is not a list");
  } catch (error) {
    throw new WebhookError(`received undecodable patch in webhook response: ${messageOf(error)}`);
  }
}

function denial(name: string, status: unknown): ApiError {
  const { code, reason, message, details } = isJsonObject(status) ? status : {};
  const cause = textOf(message) || textOf(reason);
  return new ApiError(
    typeof code === "number" && Number.isInteger(code) && code >= 400 && code < 600 ? code : 400,
    textOf(reason),
    `admission webhook "${name}" denied the request${cause ? `: ${cause}` : " without explanation"}`,
    isJsonObject(details) ? details : undefined,
  );
}

/** One webhook of a configuration. A validating one is the same but for the patch. */
export class Hook {
  readonly spec: MutatingWebhook;
  readonly match: Matcher;
  private readonly isMutating: boolean;
  private readonly context: ServerContext;
  private readonly client: WebhookClient;
  private scope: Scope | undefined;

  constructor(spec: MutatingWebhook, isMutating: boolean, context: ServerContext, client: WebhookClient) {
    this.spec = spec;
    this.isMutating = isMutating;
    this.context = context;
    this.client = client;
    this.match = compileMatcher(context, { ...spec, resourceRules: spec.rules ?? [] });
  }

  /** Throws its refusal. Gives nothing if its conditions do not hold, or if it failed and may. */
  async ask(attempt: Attempt, kind: Kind): Promise<Approval | undefined> {
    const { name, failurePolicy } = this.spec;
    const review = await reviewOf(attempt, kind);
    const applies = await this.conditionsHold(attempt, review);
    if (typeof applies === "string" && failurePolicy === "Fail") throw refusal(attempt, applies);
    if (applies !== true) return undefined;
    try {
      const response = await this.call(review);
      const warnings = Array.isArray(response.warnings) ? response.warnings.slice(0, MAX_WARNINGS).map(textOf) : [];
      attempt.request.warnings.push(...warnings.filter(Boolean).map((text) => text.slice(0, MAX_WARNING_LENGTH)));
      if (response.allowed !== true) throw denial(name, response.status);
      return { review, patch: this.isMutating ? decodePatch(response.patch) : [] };
    } catch (error) {
      if (!(error instanceof WebhookError)) throw error;
      if (failurePolicy === "Ignore") return undefined;
      throw internalError(`failed calling webhook "${name}": ${error.message}`);
    }
  }

  private async conditionsHold(attempt: Attempt, review: Review): Promise<boolean | string> {
    if (!this.spec.matchConditions) return true;
    const { Scope, Evaluation } = await loadExpressions();
    return new Evaluation((this.scope ??= new Scope({})), this.context, attempt, review).matches(
      this.spec.matchConditions,
    );
  }

  private async call({ request, object, oldObject }: Review): Promise<JsonObject> {
    const { clientConfig, admissionReviewVersions, timeoutSeconds = 10 } = this.spec;
    const version = admissionReviewVersions.find((known) => known === "v1" || known === "v1beta1");
    const uid = randomUUID();
    const body = {
      kind: "AdmissionReview",
      apiVersion: `${GROUP}/${version}`,
      request: { uid, ...request, object, oldObject },
    };
    const reply = await this.client.post(clientConfig, body, timeoutSeconds * 1000).catch((error: unknown) => {
      throw new WebhookError(`failed to call webhook: ${messageOf(error)}`);
    });
    if (!isJsonObject(reply) || !isJsonObject(reply.response))
      throw new WebhookError("received invalid webhook response: webhook response was absent");
    const fault = version === "v1" && checkV1Reply(reply, reply.response, uid, this.isMutating);
    if (fault) throw new WebhookError(`received invalid webhook response: ${fault}`);
    return reply.response;
  }
}
