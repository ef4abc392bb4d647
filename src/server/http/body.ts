import type { Clock } from "../../api/clock.ts";
import { DecodeError } from "../../api/codec/error.ts";
import { parseJson } from "../../api/codec/json.ts";
import { ApiError, badRequest, tooLarge } from "../../api/errors.ts";
import type { ObjectSchema } from "../../api/schema.ts";
import { unsupportedMediaType } from "../verbs/patch.ts";
import { loadProtobuf, loadYaml } from "./codecs.ts";
import type { Exchange } from "./exchange.ts";
import { JSON_TYPE, parseMediaTypes, PROTOBUF_TYPE, YAML_TYPE } from "./media.ts";
import { LARGE_BYTES } from "./share.ts";

export const MAX_BODY_BYTES = 3 * 1024 * 1024;
const LONGEST_UPLOAD_SECONDS = 60;

/** A body that turns out to be large is read on only once `whenLarge` has resolved. */
export function readBody({ input, headers }: Exchange, clock: Clock, whenLarge?: () => Promise<void>): Promise<Buffer> {
  let cancelDeadline: (() => void) | undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise<Buffer>((resolve, reject) => {
    const refuse = (): void => reject(tooLarge(`limit is ${MAX_BODY_BYTES}`));
    if (Number(headers["content-length"]) > MAX_BODY_BYTES) return refuse();
    // The client may have gone while it was being authenticated.
    if (input.destroyed) return reject(badRequest("the request was cut short"));
    cancelDeadline = clock.wakeAt(clock.nowMs() + LONGEST_UPLOAD_SECONDS * 1000, () =>
      reject(new ApiError(408, "Timeout", `the body did not arrive within ${LONGEST_UPLOAD_SECONDS} s`)),
    );
    const take = (chunk: Buffer): void => {
      if ((size += chunk.length) > MAX_BODY_BYTES) return refuse();
      chunks.push(chunk);
      if (whenLarge === undefined || size <= LARGE_BYTES || size - chunk.length > LARGE_BYTES) return;
      input.pause();
      whenLarge().then(() => input.resume(), reject);
    };
    input
      .on("data", take)
      .on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)))
      .on("close", () => input.readableEnded || reject(badRequest("the request was cut short")));
  }).finally(() => {
    cancelDeadline?.();
    // A refused client may keep its stream open, and nothing that it has sent or will send is kept.
    chunks.length = 0;
    size = Infinity;
  });
}

export function contentTypeOf({ headers }: Exchange): string {
  return parseMediaTypes(headers["content-type"] ?? "")[0]?.type ?? JSON_TYPE;
}

/** `protobufSchema` is absent where protobuf is not taken. Keys given twice are added to `duplicates`. */
export async function parseBody(
  bytes: Buffer,
  type: string,
  protobufSchema: ObjectSchema | undefined,
  duplicates?: string[],
): Promise<unknown> {
  try {
    if (type === JSON_TYPE) return parseJson(bytes.toString(), duplicates);
    if (type === YAML_TYPE) return (await loadYaml()).parseYaml(bytes, duplicates);
    if (type === PROTOBUF_TYPE && protobufSchema)
      return (await loadProtobuf()).decodeProtobuf(bytes, () => protobufSchema);
  } catch (error) {
    throw error instanceof DecodeError ? badRequest(`the body cannot be read: ${error.message}`) : error;
  }
  throw unsupportedMediaType([JSON_TYPE, YAML_TYPE, ...(protobufSchema ? [PROTOBUF_TYPE] : [])]);
}
