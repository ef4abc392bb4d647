import { randomUUID } from "node:crypto";
import { ApiError, messageOf } from "../../api/errors.ts";
import { FieldPath } from "../../api/field-path.ts";
import { isJsonObject, memberAt, memberOf } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { WebhookConversion } from "../../api/types/apiextensions-v1.ts";
import { annotations, labels } from "../../api/validation/labels.ts";
import { fields } from "../../api/validation/rules.ts";
import type { WebhookClient } from "../webhook-client.ts";
import type { CompiledVersion } from "./version.ts";

export const REVIEW_VERSIONS = ["v1", "v1beta1"];
const TIMEOUT_MS = 30_000;

const editableMetadata = fields<KubeObject["metadata"]>({ labels, annotations });

export interface Target {
  readonly apiVersion: string;
  readonly version: CompiledVersion;
}

/** Gives each object in the target version, pruned by that version's schema. */
export type Convert = (objects: readonly KubeObject[], target: Target) => KubeObject[] | Promise<KubeObject[]>;

export const relabel: Convert = (objects, { apiVersion, version }) =>
  objects.map((object) => version.pruned({ ...object, apiVersion }));

/** Of the metadata, a webhook may change only labels and annotations. */
function accept(converted: unknown, original: KubeObject, { apiVersion, version }: Target): KubeObject {
  const fixed: [string[], unknown][] = [
    [["apiVersion"], apiVersion],
    [["kind"], original.kind],
    ...(["name", "namespace", "uid"] as const).map((name): [string[], unknown] => [
      ["metadata", name],
      original.metadata[name],
    ]),
  ];
  for (const [path, wanted] of fixed)
    if ((memberAt(converted, path) ?? "") !== (wanted ?? ""))
      throw new Error(`returned an object whose ${path.join(".")} is not ${JSON.stringify(wanted ?? "")}`);
  const object = version.pruned(converted);
  const at = FieldPath.root().child("metadata");
  editableMetadata(object.metadata, at);
  const [fault] = at.faults;
  if (fault) throw new Error(`returned invalid metadata: ${fault.field}: ${fault.message}`);
  const metadata = { ...original.metadata, labels: object.metadata.labels, annotations: object.metadata.annotations };
  return version.pruned({ ...object, metadata });
}

function convertedIn(
  reply: unknown,
  review: { apiVersion: string; request: { uid: string; objects: readonly unknown[] } },
): unknown[] {
  const response = memberOf(reply, "response");
  const { uid, objects } = review.request;
  if (!isJsonObject(response)) throw new Error("no response provided");
  if (review.apiVersion.endsWith("/v1")) {
    if (memberOf(reply, "apiVersion") !== review.apiVersion || memberOf(reply, "kind") !== "ConversionReview")
      throw new Error(`expected webhook response of ${review.apiVersion}, Kind=ConversionReview`);
    if (response.uid !== uid) throw new Error(`expected response.uid="${uid}"`);
  }
  const message = memberOf(response.result, "message");
  if (memberOf(response.result, "status") !== "Success")
    throw new Error(typeof message === "string" && message ? message : "response.result.status was not 'Success'");
  const converted: unknown[] = Array.isArray(response.convertedObjects) ? response.convertedObjects : [];
  if (converted.length !== objects.length)
    throw new Error(`returned ${converted.length} objects, expected ${objects.length}`);
  return converted;
}

export function convertByWebhook(
  client: WebhookClient,
  { clientConfig = {}, conversionReviewVersions }: WebhookConversion,
): Convert {
  const apiVersion = `apiextensions.k8s.io/${conversionReviewVersions.find((name) => REVIEW_VERSIONS.includes(name))}`;
  return async (objects, target) => {
    const request = { uid: randomUUID(), desiredAPIVersion: target.apiVersion, objects };
    const review = { kind: "ConversionReview", apiVersion, request };
    try {
      const converted = convertedIn(await client.post(clientConfig, review, TIMEOUT_MS), review);
      return objects.map((original, i) => accept(converted[i], original, target));
    } catch (error) {
      const source = `${objects[0]?.apiVersion}, Kind=${objects[0]?.kind}`;
      throw new ApiError(500, "", `conversion webhook for ${source} failed: ${messageOf(error)}`);
    }
  };
}
