import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createServer } from "node:https";
import { parseJson } from "../../api/codec/json.ts";
import { ApiError, badRequest, messageOf, tooLarge } from "../../api/errors.ts";
import { isJsonObject } from "../../api/json.ts";
import type { Runtime } from "../../client/runtime.ts";
import { valueAt } from "../../model/job-kinds/paths.ts";
import type { JobKind } from "../../model/job-kinds/table.ts";
import { MUTATE_PATH, VALIDATE_PATH } from "../names.ts";
import { CertificateKeeper, type Issue, type Issuer } from "./certificates.ts";
import { type AdmissionRequest, Reviewer, type Verdict } from "./reviews.ts";

export interface WebhookOptions {
  readonly address: { readonly host: string | undefined; readonly port: number };
  /** Where the certificates are kept. */
  readonly namespace: string;
  readonly jobKinds: readonly JobKind[];
  readonly issue: Issuer;
}

/** An object and its old state, each of up to 3 MiB. */
const MOST_BYTES = 7 << 20;
/** Longer than the API server keeps an idle connection, so that it never sends on one that is being closed. */
const KEEP_ALIVE_MS = 120_000;

async function readRequest(incoming: IncomingMessage): Promise<AdmissionRequest> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MOST_BYTES) throw tooLarge(`limit is ${MOST_BYTES}`);
    chunks.push(chunk);
  }
  try {
    const request = valueAt(parseJson(Buffer.concat(chunks).toString()), "request");
    const missing = ["resource", "userInfo", "object.metadata"].find((path) => !isJsonObject(valueAt(request, path)));
    if (missing) throw new Error(`request.${missing} is missing`);
    return request as AdmissionRequest;
  } catch (error) {
    throw badRequest(`this is not an AdmissionReview: ${messageOf(error)}`);
  }
}

function reviewOf(uid: string, { refusal, patch, warnings }: Verdict): object {
  const change = patch && { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
  const response = { uid, allowed: refusal === undefined, status: refusal, warnings, ...change };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
}

/** Serves until the runtime stops. The result tells whether the API server can call it yet. */
export async function serveWebhook(runtime: Runtime, options: WebhookOptions): Promise<{ readonly isReady: boolean }> {
  const { cluster, signal, reportError } = runtime;
  const reviewer = new Reviewer(cluster, options.jobKinds);
  const answer = async (incoming: IncomingMessage): Promise<object> => {
    const [path] = (incoming.url ?? "").split("?");
    if (incoming.method !== "POST" || (path !== MUTATE_PATH && path !== VALIDATE_PATH))
      throw new ApiError(404, "NotFound", `only POST ${MUTATE_PATH} and ${VALIDATE_PATH} are served`);
    const request = await readRequest(incoming);
    return reviewOf(request.uid, path === MUTATE_PATH ? reviewer.mutate(request) : await reviewer.validate(request));
  };
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    answer(incoming).then(
      (review) => outgoing.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(review)),
      (error: unknown) => {
        const code = error instanceof ApiError && [400, 404, 413].includes(error.code) ? error.code : 503;
        if (code === 503) reportError("reviewing a write", error);
        outgoing.writeHead(code, { "content-type": "text/plain", connection: "close" }).end(messageOf(error));
      },
    );
  });
  signal.addEventListener("abort", () => server.closeAllConnections());
  await once(server.listen({ ...options.address, signal }), "listening").catch((error: unknown) => {
    throw new Error(`cannot serve the webhook (${messageOf(error)}); choose with --webhook-listen-addr`);
  });
  const serve = ({ cert, key }: Issue): void => server.setSecureContext({ cert, key });
  return new CertificateKeeper(runtime, options.namespace, options.issue, serve);
}
