import { ApiError } from "../../api/errors.ts";
import { memoize } from "../../api/memo.ts";

export const JSON_TYPE = "application/json";
export const YAML_TYPE = "application/yaml";
export const PROTOBUF_TYPE = "application/vnd.kubernetes.protobuf";

/** One entry of an `Accept` or `Content-Type` header. */
export interface MediaType {
  readonly type: string;
  /** Kubernetes' way to ask for another form of the reply: its kind, group and version. */
  readonly as?: string;
  readonly g?: string;
  readonly v?: string;
}

/** Best first. No header means JSON. */
export const parseMediaTypes = memoize((header): readonly MediaType[] => {
  const entries = (header || JSON_TYPE).split(",").map((entry) => {
    const [type = "", ...pairs] = entry.split(";").map((part) => part.trim());
    const parameters = new Map(pairs.map((pair) => pair.split("=", 2) as [string, string]));
    const isWildcard = type === "*/*" || type === "application/*";
    const rank = Number(parameters.get("q") ?? 1) - (isWildcard ? 1e-6 : 0);
    return {
      type: isWildcard ? JSON_TYPE : type.toLowerCase(),
      as: parameters.get("as"),
      g: parameters.get("g"),
      v: parameters.get("v"),
      rank,
    };
  });
  return entries.sort((a, b) => b.rank - a.rank);
}, 256);

export function notAcceptable(types: readonly string[]): ApiError {
  return new ApiError(406, "NotAcceptable", `only the following media types are accepted: ${types.join(", ")}`);
}
