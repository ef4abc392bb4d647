/** The older form of a metric, in which v1's annotations carry them. */
import { isJsonObject, type JsonObject, memberOf } from "../../json.ts";
import type { Source } from "./validation.ts";

/** Each old member and the path of the same value today. A `!` marks a quantity that the old form always has. */
type Renames = Readonly<Record<string, string>>;
export type MetricForm = Readonly<Record<Source, Renames>>;

export const SPEC_FORM: MetricForm = {
  object: {
    target: "describedObject",
    metricName: "metric.name",
    targetValue: "target.value!",
    selector: "metric.selector",
    averageValue: "target.averageValue",
  },
  pods: { metricName: "metric.name", targetAverageValue: "target.averageValue!", selector: "metric.selector" },
  resource: {
    name: "name",
    targetAverageUtilization: "target.averageUtilization",
    targetAverageValue: "target.averageValue",
  },
  containerResource: {
    name: "name",
    targetAverageUtilization: "target.averageUtilization",
    targetAverageValue: "target.averageValue",
    container: "container",
  },
  external: {
    metricName: "metric.name",
    metricSelector: "metric.selector",
    targetValue: "target.value",
    targetAverageValue: "target.averageValue",
  },
};

export const STATUS_FORM: MetricForm = {
  object: {
    target: "describedObject",
    metricName: "metric.name",
    currentValue: "current.value!",
    selector: "metric.selector",
    averageValue: "current.averageValue",
  },
  pods: { metricName: "metric.name", currentAverageValue: "current.averageValue!", selector: "metric.selector" },
  resource: {
    name: "name",
    currentAverageUtilization: "current.averageUtilization",
    currentAverageValue: "current.averageValue!",
  },
  containerResource: {
    name: "name",
    currentAverageUtilization: "current.averageUtilization",
    currentAverageValue: "current.averageValue!",
    container: "container",
  },
  external: {
    metricName: "metric.name",
    metricSelector: "metric.selector",
    currentValue: "current.value!",
    currentAverageValue: "current.averageValue",
  },
};

const stepsOf = (path: string): string[] => path.replace("!", "").split(".");

function mapSources(
  metric: unknown,
  form: MetricForm,
  convert: (source: JsonObject, renames: Renames) => JsonObject,
): JsonObject {
  const result: JsonObject = { type: memberOf(metric, "type") };
  for (const [name, renames] of Object.entries(form)) {
    const source = memberOf(metric, name);
    if (isJsonObject(source)) result[name] = convert(source, renames);
  }
  return result;
}

export function toOldMetric(metric: unknown, form: MetricForm): JsonObject {
  return mapSources(metric, form, (source, renames) =>
    Object.fromEntries(
      Object.entries(renames).map(([name, path]) => [
        name,
        stepsOf(path).reduce(memberOf, source) ?? (path.endsWith("!") ? "0" : undefined),
      ]),
    ),
  );
}

/** The old form has no target type, and gives an Object's average a zero value beside it. */
function typedTarget(target: JsonObject): JsonObject {
  if (target.averageUtilization !== undefined) return { ...target, type: "Utilization" };
  if (target.averageValue === undefined) return { ...target, type: "Value" };
  return { ...target, type: "AverageValue", value: target.value === "0" ? undefined : target.value };
}

/** The result has yet to be decoded: the input is whatever a client put in an annotation. */
export function fromOldMetric(metric: unknown, form: MetricForm): JsonObject {
  return mapSources(metric, form, (source, renames) => {
    const result: JsonObject = {};
    for (const [name, path] of Object.entries(renames)) {
      const [outer = "", inner] = stepsOf(path);
      const siblings = result[outer];
      result[outer] = inner ? { ...(isJsonObject(siblings) ? siblings : {}), [inner]: source[name] } : source[name];
    }
    if (isJsonObject(result.target)) result.target = typedTarget(result.target);
    return result;
  });
}
