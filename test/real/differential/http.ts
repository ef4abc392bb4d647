import { readFileSync } from "node:fs";
import https from "node:https";
import { gunzipSync } from "node:zlib";
import { load } from "js-yaml";

export interface Sent {
  /** Text and bytes go as they are; anything else as JSON. */
  body?: unknown;
  /** The Content-Type; null sends none. */
  type?: string | null;
  accept?: string;
  headers?: Record<string, string | undefined>;
  /** Hangs up after this many lines of a stream. */
  lines?: number;
}

export interface Reply {
  code: number;
  headers: Record<string, any>;
  warnings: string[];
  bytes: Buffer;
  /** Parsed, if it is JSON or YAML. A watch gives the list of its events. */
  body: any;
}

/** An integer too long for a double becomes text such as "9007199254740993n", so that rounding shows. */
function parseJson(text: string) {
  const stringOrLongInteger = /"(?:[^"\\]+|\\.)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;
  return JSON.parse(
    /\d{16}/.test(text) ? text.replace(stringOrLongInteger, (t) => (t[0] === '"' ? t : `"${t}n"`)) : text,
  );
}

function parse(bytes: Buffer, type: string, isStream: boolean) {
  const text = bytes.toString();
  if (type.includes("protobuf")) return undefined;
  if (type.includes("yaml")) return load(text);
  if (!type.includes("json")) return text;
  return isStream ? text.split("\n").slice(0, -1).map(parseJson) : text && parseJson(text);
}

export type Connection = ReturnType<typeof connect>;

/** Plain HTTP with a self-contained kubeconfig's credentials: no client library stands between the test and the wire. */
export function connect(kubeconfigPath: string) {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfigPath, "utf8"));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const pem = (data?: string) => data && Buffer.from(data, "base64");
  const ca = pem(cluster["certificate-authority-data"]);
  const agent = new https.Agent({
    keepAlive: true,
    ca,
    cert: pem(user["client-certificate-data"]),
    key: pem(user["client-key-data"]),
  });

  function send(method: string, path: string, { body, type, accept, headers, lines }: Sent = {}): Promise<Reply> {
    const payload =
      body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const allHeaders = Object.entries({
      authorization: user.token && `Bearer ${user.token}`,
      "user-agent": "differential/1",
      accept: accept ?? "application/json",
      "content-type": payload === undefined || type === null ? undefined : (type ?? "application/json"),
      "content-length": payload && String(Buffer.byteLength(payload)),
      ...headers,
    }).filter(([, value]) => value);
    return new Promise<Omit<Reply, "body">>((resolve, reject) => {
      const options = { method, path, agent, headers: Object.fromEntries(allHeaders), timeout: 30_000 };
      const request = https.request(cluster.server, options, (reply) => {
        const chunks: Buffer[] = [];
        const finish = () => {
          const received = Buffer.concat(chunks);
          const bytes = reply.headers["content-encoding"] === "gzip" ? gunzipSync(received) : received;
          resolve({
            code: reply.statusCode,
            headers: reply.headers,
            warnings: reply.headersDistinct.warning ?? [],
            bytes,
          });
        };
        reply.on("error", reject).on("end", finish);
        reply.on("data", (chunk) => {
          chunks.push(chunk);
          if (lines === undefined || Buffer.concat(chunks).toString().split("\n").length <= lines) return;
          finish();
          request.destroy();
        });
      });
      request.on("timeout", () => request.destroy(new Error(`${method} ${path} got no answer`)));
      // kube-apiserver hangs up when a request makes it panic.
      const hungUp = { code: 0, headers: {}, warnings: [], bytes: Buffer.alloc(0) };
      request
        .on("error", (error) => (error.message === "socket hang up" ? resolve(hungUp) : reject(error)))
        .end(payload);
    }).then((reply) => {
      const isStream = reply.code === 200 && /[?&]watch=(1|true)|\/watch\//.test(path);
      const parsed = parse(reply.bytes, reply.headers["content-type"] ?? "", isStream);
      return { ...reply, body: isStream && lines ? parsed?.slice(0, lines) : parsed };
    });
  }

  return { send, close: () => agent.destroy() };
}
