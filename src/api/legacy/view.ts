/** Serves a conversion's old kind as a view of today's. */
import { DecodeError, decodeObject } from "../codec/decode.ts";
import { badRequest } from "../errors.ts";
import { builtIn } from "../facts/index.ts";
import { withPodsOfAnyRelease } from "../facts/pods-1.30.ts";
import { isJsonObject, jsonEqual } from "../json.ts";
import type { Kind } from "../kind.ts";
import type { Draft, KubeObject } from "../object.ts";
import { apiVersionOf } from "../resource.ts";
import type { PodTemplateSpec } from "../types/core-v1.ts";
import type { ObjectMeta } from "../types/meta-v1.ts";
import type { Conversion } from "./conversion.ts";
import { restateOwners } from "./field-owners.ts";
import { liftAnnotations } from "./pod-annotations.ts";

interface Parts extends KubeObject {
  readonly spec?: object;
  readonly status?: object;
}

function templateOf(object: Parts | undefined): PodTemplateSpec | undefined {
  const spec = object?.spec;
  return isJsonObject(spec) ? (spec.template as PodTemplateSpec | undefined) : undefined;
}

function withAnnotationsLifted(object: Parts, stored: Parts | undefined): Parts {
  const template = templateOf(object);
  if (!template) return object;
  const { spec } = liftAnnotations(template, templateOf(stored));
  return { ...object, spec: { ...object.spec, template: { ...template, spec } } };
}

/**
 * Writes are converted first and then go on as `writtenAs`: today's kind, with what the old one allowed besides.
 * `sharedDefaults` are those that both have, so that a manager's fields are the same as through today's version.
 */
export function viewOf<Old extends Parts, Today extends Parts>(
  conversion: Conversion<Old, Today>,
  writtenAs: Kind<Today>,
  sharedDefaults?: (object: Draft<Old>) => void,
): Kind<Old> {
  const { old, today, moves } = conversion;
  const [oldVersion, todayVersion] = [apiVersionOf(old), apiVersionOf(today)];
  const movesBack = moves?.map(([from, to]) => [to, from] as const).reverse();

  function show(stored: Today): Old {
    const shown = conversion.fromToday(stored);
    const metadata = movesBack ? restateOwners(shown.metadata, todayVersion, oldVersion, movesBack) : shown.metadata;
    return { ...shown, apiVersion: oldVersion, metadata };
  }

  /** Decoding gives admission a copy that it may change. */
  function convert(object: Old, stored: Today | undefined): Today {
    const converted = withAnnotationsLifted(conversion.toToday(object, stored), stored);
    const { managedFields } = moves ? restateOwners(object.metadata, oldVersion, todayVersion, moves) : object.metadata;
    const metadata = { ...converted.metadata, managedFields: undefined };
    const copy = decodeObject(withPodsOfAnyRelease(writtenAs.schema), {
      ...converted,
      apiVersion: todayVersion,
      metadata,
    }) as Draft<Today>;
    writtenAs.defaults?.(copy);
    return { ...(copy as Today), metadata: { ...(copy as Today).metadata, managedFields } };
  }

  /** A part that was sent back as it was shown stays as stored, down to detail such as the order of metrics. */
  function toStored(object: Old, stored: Today | undefined): Today {
    let converted: Today;
    try {
      converted = convert(object, stored);
    } catch (error) {
      throw error instanceof DecodeError ? badRequest(error.message) : error;
    }
    const echo = stored && echoOf(stored);
    if (!stored || !echo) return converted;
    const [spec, status] = (["spec", "status"] as const).map((part) =>
      jsonEqual(converted[part], echo[part]) ? stored[part] : converted[part],
    );
    return { ...converted, spec, status };
  }

  /** Today's version stores a dead annotation unread, so it may be one that cannot be converted. */
  function echoOf(stored: Today): Today | undefined {
    try {
      return convert(show(stored), stored);
    } catch (error) {
      if (error instanceof DecodeError) return undefined;
      throw error;
    }
  }

  return {
    ...builtIn(old),
    categories: undefined,
    deprecation: `${oldVersion} ${old.kind} is deprecated, and Kubernetes no longer serves it; use ${todayVersion} ${today.kind}, to which \`berth convert\` moves manifests`,
    defaults(object) {
      conversion.defaults?.(object);
      // Today's defaults drop the annotations of init containers, which the conversion has yet to read.
      const pod = templateOf(object as Old)?.metadata as Draft<ObjectMeta> | undefined;
      const annotations = { ...pod?.annotations };
      sharedDefaults?.(object);
      if (pod && !jsonEqual(annotations, pod.annotations ?? {})) pod.annotations = annotations;
    },
    facets: writtenAs.facets as Kind<Old>["facets"],
    selectableFields: writtenAs.selectableFields as Kind<Old>["selectableFields"],
    columns: writtenAs.columns?.map((column) => ({
      ...column,
      value: (object, nowMs) => column.value(conversion.toToday(object), nowMs),
    })),
    view: {
      storedAs: today,
      writtenAs: writtenAs as unknown as Kind,
      toStored,
      fromStored: (stored: readonly Today[]) => stored.map(show),
    },
  };
}
