import { lazy } from "../../api/lazy.ts";

// Most clients send only JSON, so these stay out of the start-up.
export const loadYaml = lazy(() => import("../../api/codec/yaml.ts"));
export const loadProtobuf = lazy(() => import("../../api/codec/protobuf.ts"));
