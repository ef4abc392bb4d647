/** What a server does to an object before it asks anything of the rest of the cluster. */
import { type AppWrapper, appWrappers } from "../../api/berth/app-wrapper.ts";
import { unknownFieldsFault } from "../../api/berth/unknown-fields.ts";
import { DecodeError, decodeObject } from "../../api/codec/decode.ts";
import { imagineNew } from "../../api/creation.ts";
import { ApiError, invalid } from "../../api/errors.ts";
import { type FieldFault, FieldPath } from "../../api/field-path.ts";
import { type Input, plainCopy } from "../../api/input.ts";
import type { Kind } from "../../api/kind.ts";
import { selectorsIn } from "../../api/kinds/resource/selectors.ts";
import type { Draft, KubeObject } from "../../api/object.ts";
import { apiVersionOf, qualifiedName, type Resource } from "../../api/resource.ts";
import { customResourceDefinitions, services } from "../../api/resources.ts";
import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import type { Service } from "../../api/types/core-v1.ts";
import { validateMetadata, validateMetadataUpdate } from "../../api/validation/metadata.ts";
import * as deviceCompiler from "../../cel/devices.ts";
import { typedError } from "../../client/typed/errors.ts";
import { selectorCheckOf } from "../../server/admission/devices.ts";
import { kindsOf } from "../../server/custom-resources/kinds.ts";
import * as definitionRules from "../../server/custom-resources/rules/index.ts";
import { provideRules } from "../../server/custom-resources/rules/loader.ts";
import { settleAddresses } from "../../server/services/index.ts";
import { NodePorts } from "../../server/services/node-ports.ts";
import { readDefinition } from "./definitions.ts";
import { decoded, definedKinds, kindOf, splitResource, type Subject, subjectOf } from "./kinds.ts";

// A server loads CEL when it first needs it, but these functions cannot wait.
provideRules(definitionRules);
const checkSelector = selectorCheckOf(deviceCompiler);

type Parts = Draft<KubeObject> & { status?: unknown };

function knownKind({ kind, object }: Subject): Kind {
  if (kind) return kind;
  throw new TypeError(
    `there are no rules for ${object.kind} of ${object.apiVersion}; for a custom kind, first give the result of resourceFromDefinition`,
  );
}

function defaulted(subject: Subject, dropUnknownFields = false): Draft<KubeObject> {
  const object = decoded(subject, { dropUnknownFields });
  knownKind(subject).defaults?.(object);
  return object;
}

/** A copy with the defaults that the API gives it. What admission adds, such as a pod's service account, is not among them. */
export function withDefaults<T extends KubeObject>(resource: Resource<T>, object: NoInfer<Input<T>>): T;
export function withDefaults<T extends KubeObject = KubeObject>(object: object): T;
export function withDefaults(...args: unknown[]): unknown {
  const [resource, object] = splitResource(args);
  return plainCopy(defaulted(subjectOf(resource, object)));
}

/** The object as the kind that stores it. Only a webhook makes a view wait, and none is ever called here. */
function storedForm({ view }: Kind, object: KubeObject, old?: KubeObject): Parts {
  return (view ? view.toStored(object, old) : object) as Parts;
}

/** Fills in what a server would before it validates. */
function prepare(kind: Kind, object: Parts, old: Parts | undefined): void {
  if (old === undefined) return imagineNew(kind, object, Date.now());
  const { metadata } = object;
  if (kind.resource.namespaced) metadata.namespace ||= old.metadata.namespace ?? "default";
  else delete metadata.namespace;
  if (kind.facets?.status) object.status = old.status ?? (kind.isCustom ? undefined : {});
  const { uid, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds, generation } = old.metadata;
  Object.assign(metadata, {
    uid: metadata.uid || uid,
    creationTimestamp,
    deletionTimestamp,
    deletionGracePeriodSeconds,
    generation,
  });
  kind.prepareUpdate?.(object, old, Date.now());
}

/** A Service is validated with what it has been given. Any cluster might have either IP family, and any range of ports. */
function assignToService(object: Parts, old: Parts | undefined): FieldFault[] {
  const [spec = {}, oldSpec] = [object, old].map((service) => (service as Draft<Service> | undefined)?.spec);
  const at = FieldPath.root().child("spec");
  settleAddresses(spec, oldSpec, ["IPv4", "IPv6"], at);
  new NodePorts({ first: 1, last: 65_535 }).assign(spec, oldSpec);
  return at.faults;
}

function check(subject: Subject, previous: Subject | undefined, at: FieldPath): void {
  const sentAs = knownKind(subject);
  const unknownFields: string[] = [];
  if (subject.schema) decodeObject(subject.schema, subject.object, { unknownFields });
  for (const path of unknownFields) at.child(path).forbidden("unknown field");

  const kind = sentAs.view?.writtenAs ?? sentAs;
  const written = (each: Subject): Parts =>
    kind === sentAs ? defaulted(each, true) : storedForm(sentAs, defaulted(each, true));
  const [object, old] = [written(subject), previous && written(previous)];
  // One that no server has seen is taken as if it had been created.
  if (old && !old.metadata.uid) prepare(kind, old, undefined);
  prepare(kind, object, old);
  if (kind.resource === services) {
    if (old) assignToService(old, undefined);
    if (at.faults.push(...assignToService(object, old)) > 0) return;
  }
  validateMetadata(object.metadata, kind, at.child("metadata"));
  kind.validate?.(object, at, old);
  if (old) {
    validateMetadataUpdate(object.metadata, old.metadata, at.child("metadata"));
    kind.validateUpdate?.(object, old, at);
  }
  if (at.faults.length > 0) return;
  if (kind.resource.group === "resource.k8s.io")
    for (const selector of selectorsIn(kind.resource, object, at)) checkSelector(selector, kind.resource.version);
  const stray = qualifiedName(kind.resource) === qualifiedName(appWrappers) && unknownFieldsFault(object as AppWrapper);
  if (stray) at.child("spec").forbidden(stray);
}

/** What a server would refuse in creating the object, or in replacing `old` with it. Empty if nothing. */
export function validate<T extends KubeObject>(
  resource: Resource<T>,
  object: NoInfer<Input<T>>,
  old?: NoInfer<Input<T>>,
): FieldFault[];
export function validate(object: object, old?: object): FieldFault[];
export function validate(...args: unknown[]): FieldFault[] {
  const [resource, object, old] = splitResource<[object?]>(args);
  const at = FieldPath.root();
  try {
    const subject = subjectOf(resource, object);
    check(subject, old && subjectOf(resource ?? knownKind(subject).resource, old), at);
  } catch (error) {
    if (error instanceof ApiError)
      return [...at.faults, { reason: "FieldValueInvalid", field: "", message: error.message }];
    if (!(error instanceof DecodeError)) throw error;
    return [{ reason: "FieldValueTypeInvalid", field: error.path, message: error.detail }];
  }
  return at.faults;
}

/** The object, with its defaults, in another version or group that shows the same objects. */
export function convert<From extends KubeObject, To extends KubeObject>(
  resource: Resource<From>,
  object: NoInfer<Input<From>>,
  target: Resource<To>,
): To;
export function convert<To extends KubeObject>(object: object, target: Resource<To>): To;
export function convert(...args: unknown[]): unknown {
  const [resource, object, target] = splitResource<[Resource]>(args);
  const subject = subjectOf(resource, object);
  const [from, to] = [knownKind(subject), kindOf(target)];
  const describe = (each: Resource): string => `${each.kind} of ${apiVersionOf(each)}`;
  if (to === from) return plainCopy(defaulted(subject));
  const storageOf = (kind: Kind): string => describe(kind.view?.storedAs ?? kind.resource);
  if (!to || to.isCustom || storageOf(from) !== storageOf(to))
    throw new TypeError(`there is no conversion from ${describe(from.resource)} to ${describe(target)}`);
  const stored = storedForm(from, defaulted(subject));
  const [shown] = (to.view?.fromStored([stored]) ?? [stored]) as readonly KubeObject[];
  return plainCopy(decoded(subjectOf(target, { ...shown, apiVersion: apiVersionOf(target), kind: target.kind })));
}

/**
 * The resource of a CustomResourceDefinition, in the named version or else the stored one. A client can address it,
 * and the functions here then know its schema, defaults and CEL rules. Throws if the definition is invalid.
 */
export function resourceFromDefinition<T extends KubeObject = KubeObject>(
  input: Input<CustomResourceDefinition>,
  versionName?: string,
): Resource<T> {
  const { definition, version } = readDefinition(input, versionName);
  const faults = validate(customResourceDefinitions, definition);
  if (faults.length > 0) throw typedError(invalid(customResourceDefinitions, definition.metadata.name ?? "", faults));
  const kind = kindsOf(definition).find(({ resource }) => resource.version === version.name);
  if (!kind) throw new Error(`version ${version.name} of ${definition.metadata.name} is not served`);
  definedKinds.set(kind.resource, kind);
  return kind.resource as Resource<T>;
}
