// A minimal Kubernetes client. It shares no code with the product, so that both sides are timed by the same neutral one.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

interface Kubeconfig {
  readonly clusters: [{ readonly cluster: { readonly server: string; readonly "certificate-authority-data": string } }];
  readonly users: [{ readonly user: Partial<Record<"token" | "client-certificate-data" | "client-key-data", string>> }];
}

interface Versioned {
  readonly metadata: { readonly resourceVersion?: string };
}

const pem = (data: string | undefined): Buffer | undefined => (data ? Buffer.from(data, "base64") : undefined);

export class Client {
  /** Rejects as soon as a watch, or its listener, fails. */
  readonly failure: Promise<never>;
  fail: (error: unknown) => void = () => {};
  private readonly kubeconfigPath: string;
  private readonly others: Client[] = [];
  private readonly session: http2.ClientHttp2Session;
  private readonly auth: http2.OutgoingHttpHeaders;

  constructor(kubeconfigPath: string, headers: http2.OutgoingHttpHeaders = {}) {
    this.kubeconfigPath = kubeconfigPath;
    const { clusters, users } = JSON.parse(readFileSync(kubeconfigPath, "utf8")) as Kubeconfig;
    const [{ cluster }, { user }] = [clusters[0], users[0]];
    this.session = http2.connect(cluster.server, {
      ca: pem(cluster["certificate-authority-data"]),
      cert: pem(user["client-certificate-data"]),
      key: pem(user["client-key-data"]),
      maxSessionMemory: 512,
      settings: { initialWindowSize: 1 << 22 },
    });
    this.session.on("connect", () => this.session.setLocalWindowSize(1 << 24));
    this.session.on("error", (error) => this.fail(error));
    this.auth = user.token ? { authorization: `Bearer ${user.token}`, ...headers } : headers;
    this.failure = new Promise((_, reject) => (this.fail = reject));
    this.failure.catch(() => {});
  }

  /** A second connection, which fails and closes with this one. */
  another(): Client {
    const other = new Client(this.kubeconfigPath);
    other.failure.catch(this.fail);
    this.others.push(other);
    return other;
  }

  open(headers: http2.OutgoingHttpHeaders): http2.ClientHttp2Stream {
    return this.session.request({ ...headers, ...this.auth });
  }

  /** Resolves whatever the status. */
  exchange(headers: http2.OutgoingHttpHeaders, body?: string | Buffer): Promise<[status: number, bytes: Buffer]> {
    return new Promise((resolve, reject) => {
      const stream = this.open(headers);
      const chunks: Buffer[] = [];
      let status = 0;
      stream.on("response", (reply) => (status = reply[":status"] ?? 0));
      stream.on("data", (chunk: Buffer) => chunks.push(chunk));
      stream.on("error", reject);
      stream.on("end", () => resolve([status, Buffer.concat(chunks)]));
      if (!stream.writableEnded) stream.end(body);
    });
  }

  /** Resolves whatever the status. */
  async send(
    method: string,
    path: string,
    body?: object,
    type = "application/json",
  ): Promise<[status: number, text: string]> {
    const headers = { ":method": method, ":path": path, "content-type": type };
    const [status, bytes] = await this.exchange(headers, JSON.stringify(body));
    return [status, bytes.toString()];
  }

  /** A watch as bytes. Resolves once it is open. Kubernetes ends one that lags, so the path is then asked for again. */
  async stream(pathNow: () => string, onChunk: (chunk: Buffer) => void, accept = "application/json"): Promise<void> {
    const again = (): Promise<void> => this.stream(pathNow, onChunk, accept);
    const stream = this.session.request({ ":path": pathNow(), accept, ...this.auth });
    const [{ ":status": status }] = (await once(stream, "response")) as [http2.IncomingHttpStatusHeader];
    if (status === 429) return sleep(100).then(again);
    if (status !== 200) throw new Error(`GET ${pathNow()}: ${status}`);
    stream.on("error", this.fail).on("end", () => void again().catch(this.fail));
    stream.on("data", (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        this.fail(error);
      }
    });
  }

  async call<Reply>(method: string, path: string, body?: object, type?: string): Promise<Reply> {
    const [status, text] = await this.send(method, path, body, type);
    if (status === 429) return sleep(100).then(() => this.call(method, path, body, type));
    if (status < 200 || status >= 300) throw new Error(`${method} ${path}: ${status} ${text}`);
    return JSON.parse(text) as Reply;
  }

  patch(path: string, body: object): Promise<unknown> {
    return this.call("PATCH", path, body, "application/merge-patch+json");
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.call<{ items: T[] }>("GET", path)).items;
  }

  /** Reads a reply of any length without keeping it, until it ends or the signal aborts. Resolves with its bytes. */
  download(path: string, accept = "application/json", signal?: AbortSignal): Promise<number> {
    return new Promise((resolve, reject) => {
      const stream = this.session.request({ ":path": path, accept, ...this.auth }, { signal });
      let bytes = 0;
      stream.on("response", ({ ":status": status }) => status === 200 || reject(new Error(`GET ${path}: ${status}`)));
      stream.on("data", (chunk: Buffer) => (bytes += chunk.length));
      stream.on("error", (error) => (signal?.aborted ? resolve(bytes) : reject(error)));
      stream.on("end", () => resolve(bytes));
    });
  }

  /** Where a watch of what happens from now on starts. */
  async versionOf(path: string): Promise<string | undefined> {
    return (await this.call<Versioned>("GET", `${path}?limit=1`)).metadata.resourceVersion;
  }

  /** Delivers every change from now on, resuming when the server ends the stream. */
  async watch<T extends Versioned>(path: string, onEvent: (type: string, object: T) => void): Promise<void> {
    let version = await this.versionOf(path);
    const onLine = (line: string): void => {
      try {
        const { type, object } = JSON.parse(line) as { type: string; object: T };
        if (type === "ERROR") throw new Error(`watch ${path}: ${line}`);
        version = object.metadata.resourceVersion;
        onEvent(type, object);
      } catch (error) {
        this.fail(error);
      }
    };
    const open = (): void => {
      if (this.session.destroyed || this.session.closed) return;
      const stream = this.session.request({ ":path": `${path}?watch=1&resourceVersion=${version}`, ...this.auth });
      stream.on("close", open);
      createInterface({ input: stream })
        .on("error", () => {})
        .on("line", onLine);
    };
    open();
  }

  close(): void {
    for (const other of this.others) other.close();
    this.session.destroy();
  }
}
