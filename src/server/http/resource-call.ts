import { sleep, systemClock } from "../../api/clock.ts";
import { decodeValue, DecodeError } from "../../api/codec/decode.ts";
import { ApiError, badRequest, internalError, messageOf } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import type { ScaleAccess } from "../../api/kind.ts";
import type { KubeObject } from "../../api/object.ts";
import { namespaces } from "../../api/resources.ts";
import { formatFieldSelector } from "../../api/selector.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import { PATCH_MEDIA_TYPES, type Patch } from "../../client/cluster.ts";
import { Encoded } from "../../store/revision.ts";
import type { Backend } from "../backend.ts";
import { findEndpoint, methodNotAllowed, noSuchPath, type Endpoint } from "../endpoint.ts";
import type { Action, Computed } from "../extension.ts";
import type { ApiRequest, User } from "../request.ts";
import { runAction } from "../verbs/action.ts";
import { getComputed, listComputed } from "../verbs/computed.ts";
import { create } from "../verbs/create.ts";
import { remove, removeCollection } from "../verbs/delete.ts";
import { get } from "../verbs/get.ts";
import { list } from "../verbs/list.ts";
import { openLogs } from "../verbs/logs.ts";
import { patch, unsupportedPatchType } from "../verbs/patch.ts";
import { changeScale, getScale, scaleTypeOf } from "../verbs/scale.ts";
import { prepareStream } from "../verbs/streams.ts";
import { update } from "../verbs/update.ts";
import { type ChangeSink, prepareWatch } from "../verbs/watch.ts";
import { contentTypeOf, parseBody } from "./body.ts";
import type { Exchange, Reply } from "./exchange.ts";
import { Format, type Shape, type Subject } from "./format.ts";
import { JSON_TYPE, YAML_TYPE } from "./media.ts";
import {
  deleteOptions,
  isDryRunDeletion,
  listOptions,
  logOptions,
  streamOptions,
  writeSettings,
  type WriteSettings,
} from "./options.ts";
import type { Query } from "./query.ts";
import type { ResourceRoute } from "./route.ts";

/** A followed log may have nothing to say for hours, and its client should not wait that long for a status. */
const LOG_REFUSAL_WAIT_MS = 250;
const READ_BY_PEOPLE = /^(curl|Wget|Mozilla\/5\.0)/;
const NO_WRITE: WriteSettings = { dryRun: false, fieldManager: "", fieldValidation: "Ignore" };
const PATCH_TYPES = new Map<string, Patch["type"]>(
  Object.entries(PATCH_MEDIA_TYPES).map(([type, media]) => [media, type as Patch["type"]]),
);

/** Carries one authorised HTTP request on a resource to its verb, and the result back. */
export class ResourceCall {
  private readonly backend: Backend;
  private readonly exchange: Exchange;
  private readonly bytes: Buffer;
  private readonly route: ResourceRoute;
  private readonly query: Query;
  private readonly endpoint: Endpoint;
  private readonly request: ApiRequest;

  constructor(
    backend: Backend,
    exchange: Exchange,
    bytes: Buffer,
    route: ResourceRoute,
    query: Query,
    user: User,
    warnings: string[],
  ) {
    this.backend = backend;
    this.exchange = exchange;
    this.bytes = bytes;
    this.route = route;
    this.query = query;
    this.endpoint = findEndpoint(backend.kinds, route, route.subresource);
    const { kind } = this.endpoint;
    const { verb, namespace, name, subresource } = route;
    if (kind.resource.namespaced ? !namespace && name : namespace) throw noSuchPath();
    if (kind.resource.namespaced && !namespace && verb !== "list" && verb !== "watch") throw methodNotAllowed();
    if (kind.deprecation) warnings.push(kind.deprecation);
    const isApply = verb === "patch" && contentTypeOf(exchange) === PATCH_MEDIA_TYPES.apply;
    const hasBody = verb === "create" || verb === "update" || verb === "patch";
    const { dryRun, fieldManager, fieldValidation } = hasBody
      ? writeSettings(verb, query, exchange.headers["user-agent"] ?? "", isApply)
      : NO_WRITE;
    const duplicateFields = fieldValidation === "Ignore" ? undefined : [];
    this.request = {
      user,
      kind,
      namespace,
      name,
      subresource,
      dryRun,
      fieldManager,
      fieldValidation,
      duplicateFields,
      warnings,
    };
  }

  run(): Promise<Reply> {
    const { endpoint } = this;
    const { verb, name, subresource } = this.route;
    if (endpoint.type === "action" && verb === "create" && Boolean(name) === Boolean(subresource))
      return this.act(endpoint.action);
    if (endpoint.type === "computed" && (verb === "get" || verb === "list")) return this.compute(endpoint.computed);
    if (endpoint.type === "log" && verb === "get") return this.log();
    if (endpoint.type === "stream" && name && (verb === "get" || verb === "create")) return this.stream();
    if (endpoint.type === "scale" && (verb === "get" || verb === "update" || verb === "patch"))
      return this.scale(endpoint.access);
    if (endpoint.type === "object") {
      if (verb === "get") return this.get();
      if (name && (verb === "update" || verb === "patch")) return this.modify();
      if (!name && verb === "create") return this.create();
      if (!subresource && verb === "list") return this.list();
      if (!subresource && verb === "watch") return this.watch();
      if (!subresource && verb === "delete") return this.delete();
      // One request must not be able to empty the whole cluster.
      if (verb === "deletecollection" && endpoint.kind.resource !== namespaces) return this.deleteCollection();
    }
    throw methodNotAllowed();
  }

  private async get(): Promise<Reply> {
    const { request, query } = this;
    const format = this.format("object");
    const found = await get(this.backend, request, query.text("resourceVersion"));
    if (!query.flag("export")) return format.object(200, found);
    const exported = request.kind.exported?.(found.object, query.flag("exact") === true);
    if (!exported) throw badRequest("the export parameter, deprecated since v1.14, is no longer supported");
    return format.object(200, new Encoded(exported));
  }

  private async list(): Promise<Reply> {
    return this.format("list").list(await list(this.backend, this.request, listOptions(this.query)));
  }

  private async watch(): Promise<Reply> {
    const format = this.format("stream");
    const { name } = this.route;
    const options = listOptions(this.query);
    const fieldSelector = name
      ? formatFieldSelector([{ field: "metadata.name", operator: "=", value: name }])
      : options.fieldSelector;
    const watch = prepareWatch(this.backend, this.request, { ...options, fieldSelector });
    const write = await format.eventWriter();
    return {
      status: 200,
      contentType: format.streamType,
      async body(outlet, signal) {
        // Events that wait for a turn are written before the reply ends.
        let turn: Promise<void> | undefined;
        const send: ChangeSink = (changes) => {
          turn = outlet.watchTurn();
          return turn ? turn.then(() => write(outlet, changes)) : write(outlet, changes);
        };
        await watch(send, signal).catch(async (error: unknown) => {
          const status = (error instanceof ApiError ? error : internalError(messageOf(error))).toStatus();
          await turn;
          void write(outlet, [{ type: "ERROR", item: new Encoded(status as KubeObject) }]);
        });
        await turn;
      },
    };
  }

  private async create(): Promise<Reply> {
    const format = this.format("object");
    return format.object(201, await create(this.backend, this.request, await this.body(this.endpoint.kind)));
  }

  private async modify(): Promise<Reply> {
    const { backend, request } = this;
    const format = this.format("object");
    const { result, isCreated } = await (this.route.verb === "patch"
      ? patch(backend, request, await this.patchBody())
      : update(backend, request, await this.body(request.kind)));
    return format.object(isCreated ? 201 : 200, result);
  }

  private async delete(): Promise<Reply> {
    const format = this.format("object");
    const options = await this.deleteOptions();
    const { kind, name } = this.request;
    const { result, isGone } = await remove(
      this.backend,
      { ...this.request, dryRun: isDryRunDeletion(options) },
      options,
    );
    if (!isGone || kind.returnsDeletedObject)
      return format.object(!isGone && options.orphanDependents === false ? 202 : 200, result);
    const details = {
      name,
      group: kind.resource.group || undefined,
      kind: kind.resource.plural,
      uid: result.object.metadata.uid,
    };
    return format.object(
      200,
      new Encoded({ kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details }),
    );
  }

  private async deleteCollection(): Promise<Reply> {
    const format = this.format("list");
    const options = await this.deleteOptions();
    return format.list(
      await removeCollection(
        this.backend,
        { ...this.request, dryRun: isDryRunDeletion(options) },
        listOptions(this.query),
        options,
      ),
    );
  }

  private async compute(computed: Computed): Promise<Reply> {
    const selectors = listOptions(this.query);
    return this.route.verb === "list"
      ? this.format("list").list(await listComputed(computed, this.request, selectors))
      : this.format("object").object(200, new Encoded(await getComputed(computed, this.request, selectors)));
  }

  private async act(action: Action): Promise<Reply> {
    const format = this.format("object", action.body);
    const result = await runAction(this.backend, this.request, action, await this.body(action.body));
    return format.object(201, new Encoded(result as KubeObject));
  }

  private async scale(access: ScaleAccess<KubeObject>): Promise<Reply> {
    const { backend, request } = this;
    const { verb } = this.route;
    const scaleType = scaleTypeOf(access);
    const format = this.format("object", scaleType);
    if (verb === "get") return format.object(200, new Encoded(await getScale(backend, request, access)));
    const change =
      verb === "patch" ? await this.patchBody() : { type: "replace" as const, body: await this.body(scaleType) };
    return format.object(200, new Encoded(await changeScale(backend, request, access, change)));
  }

  private async log(): Promise<Reply> {
    const gone = new AbortController();
    this.exchange.output.once("close", () => gone.abort());
    const options = logOptions(this.query);
    const chunks = await openLogs(this.backend, this.request, { ...options, signal: gone.signal });
    if (chunks === undefined) return { status: 204 };
    // A node refuses at its first step, which must still give an error status rather than an empty log.
    const reader = chunks[Symbol.asyncIterator]();
    const first = reader.next();
    await Promise.race([first, sleep(systemClock, LOG_REFUSAL_WAIT_MS, gone.signal)]);
    return {
      status: 200,
      contentType: "text/plain",
      async body(outlet) {
        for (let step = await first; !step.done && !outlet.isClosed; step = await reader.next())
          await outlet.write(step.value);
        await reader.return?.();
      },
    };
  }

  private async stream(): Promise<Reply> {
    const session = await prepareStream(this.backend, this.request, streamOptions(this.query, this.route.subresource));
    return (await import("./web-socket.ts")).serveFrames(this.exchange, session);
  }

  private format(shape: Shape, subject: Subject = this.endpoint.kind): Format {
    return new Format(subject, shape, {
      accept: this.exchange.headers.accept ?? "",
      includeObject: this.query.text("includeObject"),
      isPretty: this.query.flag("pretty") ?? READ_BY_PEOPLE.test(this.exchange.headers["user-agent"] ?? ""),
      clock: this.backend.clock,
    });
  }

  private async body({ schema, isCustom }: Subject): Promise<unknown> {
    return parseBody(
      this.bytes,
      contentTypeOf(this.exchange),
      isCustom ? undefined : schema,
      this.request.duplicateFields,
    );
  }

  private async patchBody(): Promise<Patch> {
    const type = PATCH_TYPES.get(contentTypeOf(this.exchange));
    const { kind, subresource, duplicateFields } = this.request;
    if (type === undefined || (type === "strategic" && kind.isCustom && subresource !== "scale"))
      throw unsupportedPatchType(kind.isCustom === true);
    const body = await parseBody(this.bytes, type === "apply" ? YAML_TYPE : JSON_TYPE, undefined, duplicateFields);
    return { type, body, force: this.query.flag("force") } as Patch;
  }

  private async deleteOptions(): Promise<DeleteOptions> {
    const { bytes } = this;
    if (bytes.length === 0) return deleteOptions(this.query);
    const schema = schemaNamed("io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions");
    try {
      return decodeValue(schema, await parseBody(bytes, contentTypeOf(this.exchange), schema)) as DeleteOptions;
    } catch (error) {
      throw error instanceof DecodeError ? badRequest(`the delete options cannot be read: ${error.message}`) : error;
    }
  }
}
