import { once } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type IncomingHttpStatusHeader } from "node:http2";
import { Duplex } from "node:stream";
import { stringifyJson } from "../../api/codec/json.ts";
import { ApiError, badRequest, messageOf } from "../../api/errors.ts";
import type { Load, NodeReport, PodReport, Sample } from "../../api/metrics/report.ts";
import type { Stored } from "../../api/object.ts";
import type { Frames, StreamOptions } from "../../api/pod-streams.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { LogOptions } from "../../client/cluster.ts";
import type { NodeAccess } from "../access.ts";
import { readMessages, SESSION_OPTIONS, signalOf, superviseSession, writeMessage } from "./wire.ts";

const ANSWER_TIMEOUT_MS = 5000;

/** One node's nonsense must not fail a request for the usage of all. */
const amount = (value: unknown): number =>
  typeof value === "number" && value > 0 ? Math.min(Math.round(value), Number.MAX_SAFE_INTEGER) : 0;
const loadOf = (load: Load): Load => ({
  cpuNanocores: amount(load.cpuNanocores),
  memoryBytes: amount(load.memoryBytes),
});
/** Dated here, as the machine's clock may be wrong. */
const sampleOf = ({ windowMs }: Sample): Sample => ({ atMs: Date.now(), windowMs: amount(windowMs) });

/** Resetting the stream would be simpler, but the agent's HTTP/2 drops a connection on which that happens often. */
function hangUp(stream: ClientHttp2Stream): void {
  stream.removeAllListeners("data").resume().end();
}

/** What an HTTP client can take for a socket. */
function asSocket(stream: ClientHttp2Stream): Duplex {
  const socket = new Duplex({
    read: () => void stream.resume(),
    // When a batch of writes ends in an empty one, Node's HTTP/2 frees the others before it has sent them.
    write(chunk: Buffer, _, done) {
      if (chunk.length > 0) stream.write(chunk, () => done());
      else done();
    },
    final: (done) => void stream.end(() => done()),
    destroy(error, done) {
      hangUp(stream);
      done(error);
    },
  });
  stream
    .on("data", (chunk: Buffer) => socket.push(chunk) || stream.pause())
    .on("end", () => socket.push(null))
    .on(
      "close",
      () => (stream.readableEnded && !stream.rstCode) || socket.destroy(new Error("the connection was lost")),
    );
  const same = (): Duplex => socket;
  return Object.assign(socket, { setTimeout: same, setNoDelay: same, setKeepAlive: same }).on("error", () => {});
}

/** A machine at the other end of a link. */
export class RemoteNode implements NodeAccess {
  private readonly name: string;
  private readonly session: ClientHttp2Session;

  constructor(name: string, socket: Duplex) {
    this.name = name;
    this.session = connect(`https://${name}.invalid`, { ...SESSION_OPTIONS, createConnection: () => socket });
    superviseSession(this.session);
  }

  async *readLogs(pod: Stored<Pod>, { signal, ...options }: LogOptions): AsyncIterable<Uint8Array> {
    yield* this.untilAborted(signal, this.call("/readLogs", { pod, options }, signal));
  }

  openStream(pod: Stored<Pod>, { signal, ...options }: StreamOptions, input: Frames): Frames {
    return this.untilAborted(signal, this.call("/openStream", { pod, options }, signal, input));
  }

  async usage(): Promise<NodeReport> {
    for await (const message of this.call("/usage", {}, AbortSignal.timeout(ANSWER_TIMEOUT_MS))) {
      const report = JSON.parse(message.toString()) as NodeReport;
      return { ...loadOf(report), ...sampleOf(report) };
    }
    throw this.unavailable("it sent no usage");
  }

  async podUsage(pods: readonly Stored<Pod>[]): Promise<ReadonlyMap<string, PodReport>> {
    const asked = new Set(pods.map(({ metadata }) => metadata.uid));
    const reports = new Map<string, PodReport>();
    for await (const message of this.call("/podUsage", { pods }, AbortSignal.timeout(ANSWER_TIMEOUT_MS))) {
      const report = JSON.parse(message.toString()) as Sample & { uid: string; containers: [string, Load][] };
      const containers = new Map(report.containers.map(([name, load]) => [String(name), loadOf(load)]));
      if (asked.has(report.uid)) reports.set(report.uid, { containers, ...sampleOf(report) });
    }
    return reports;
  }

  async connect(podUid: string, port: number): Promise<Duplex> {
    const stream = this.open("/connect", { "pod-uid": podUid, "pod-port": `${port}` });
    const timer = setTimeout(() => stream.destroy(), ANSWER_TIMEOUT_MS);
    await this.accepted(stream).finally(() => clearTimeout(timer));
    return asSocket(stream);
  }

  private unavailable(cause: string): ApiError {
    return new ApiError(503, "ServiceUnavailable", `node ${this.name} cannot answer: ${cause}`);
  }

  private open(path: string, headers?: object, signal?: AbortSignal): ClientHttp2Stream {
    if (this.session.destroyed || this.session.closed) throw this.unavailable("the connection was lost");
    return this.session.request({ ":method": "POST", ":path": path, ...headers }, { signal }).on("error", () => {});
  }

  private async accepted(stream: ClientHttp2Stream): Promise<void> {
    try {
      const closed = signalOf(stream);
      const [head] = (await once(stream, "response", { signal: closed })) as [IncomingHttpStatusHeader];
      if (head[":status"] === 200) return;
      const [text] = await once(stream, "data", { signal: closed });
      throw head[":status"] === 400 ? badRequest(String(text)) : this.unavailable(String(text));
    } catch (error) {
      hangUp(stream);
      throw error instanceof ApiError ? error : this.unavailable("the connection was lost");
    }
  }

  private async *call(path: string, given: object, signal?: AbortSignal, input?: Frames): AsyncIterable<Buffer> {
    const stream = this.open(path, {}, signal);
    const send = async (closed: AbortSignal): Promise<void> => {
      await writeMessage(stream, stringifyJson(given), closed);
      for await (const frame of input ?? []) await writeMessage(stream, frame, closed);
      stream.end();
    };
    // A command may end without reading its input; any other failure shows in the reply.
    send(signalOf(stream)).catch(() => {});
    let isComplete = false;
    try {
      await this.accepted(stream);
      for await (const message of readMessages(stream)) {
        if (message.length === 0) return void (isComplete = true);
        yield message;
      }
      throw this.unavailable("its reply was cut short");
    } catch (error) {
      throw error instanceof ApiError ? error : this.unavailable(messageOf(error));
    } finally {
      if (isComplete) hangUp(stream);
      else stream.destroy();
    }
  }

  private async *untilAborted(signal: AbortSignal | undefined, messages: Frames): Frames {
    try {
      yield* messages;
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }
}
