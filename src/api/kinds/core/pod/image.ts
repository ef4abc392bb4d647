export interface ImageReference {
  readonly repository: string;
  readonly tag: string | undefined;
  readonly digest: string | undefined;
}

const HOST = /^(?:[a-z\d](?:[a-z\d-]*[a-z\d])?(?:\.[a-z\d](?:[a-z\d-]*[a-z\d])?)*|\[[a-f\d:]+\])(?::\d+)?$/i;
const PATH_PART = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/;
const PARTS = /^([^@]+?)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[a-f\d]{64}|sha384:[a-f\d]{96}|sha512:[a-f\d]{128}))?$/;
const MAX_LENGTH = 1024;

/** Splits `host/name:tag@digest`. Undefined if it is not a valid reference. */
export function parseImage(image: string): ImageReference | undefined {
  const [, repository, tag, digest] = (image.length <= MAX_LENGTH && PARTS.exec(image)) || [];
  if (repository === undefined || /^[a-f\d]{64}$/.test(image)) return undefined;
  const parts = repository.split("/");
  const isValid = parts.every((part, i) => PATH_PART.test(part) || (i === 0 && parts.length > 1 && HOST.test(part)));
  // A name without a registry is completed with `docker.io/library/` before its length is checked.
  const length = repository.length + (parts.length === 1 ? "docker.io/library/".length : 0);
  return isValid && length <= 255 ? { repository, tag, digest } : undefined;
}
