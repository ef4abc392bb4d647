import protobuf from "protobufjs/minimal.js";
import { audit, type Figures, harmonicMean, perSecond, PODS, range, round, type Trial, until } from "../fixtures.ts";

const TYPE = "application/vnd.kubernetes.protobuf";
const MAGIC = Buffer.from("k8s\0");
const DELIMITED = 2;

/** A field by its number in Kubernetes' .proto files. Only texts and messages are needed. */
function field(number: number, ...parts: (string | Uint8Array)[]): Uint8Array {
  const content = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part)));
  return protobuf.Writer.create()
    .uint32((number << 3) | DELIMITED)
    .bytes(content)
    .finish();
}

function fieldsOf(message: Uint8Array | undefined, number: number): Uint8Array[] {
  const reader = protobuf.Reader.create(message ?? new Uint8Array());
  const found = [];
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag >>> 3 === number) found.push(reader.bytes());
    else reader.skipType(tag & 7);
  }
  return found;
}

const pair = (number: number, key: string, value: string | Uint8Array): Uint8Array =>
  field(number, field(1, key), field(2, value));
const wrapped = (...pod: Uint8Array[]): Buffer => Buffer.concat([MAGIC, pair(1, "v1", "Pod"), field(2, ...pod)]);

function podOf(name: string, cpu: string, variables: number): Buffer {
  const resources = field(
    8,
    ...[1, 2].flatMap((list) => [pair(list, "cpu", field(1, cpu)), pair(list, "memory", field(1, "1Gi"))]),
  );
  const env = range(variables).map((i) => pair(7, `SETTING_${i}`, `value ${i}`));
  const container = field(2, field(1, "main"), field(2, "example.com/train:1"), ...env, resources);
  return wrapped(
    field(1, field(1, name), pair(11, "app", "bench")),
    field(2, container, field(3, "Never"), field(19, "nobody")),
  );
}

/** The whole pod goes back with one more label, as from a Go client's `Update`. */
function relabelled(pod: Uint8Array | undefined): Buffer {
  const part = (number: number, ...more: Uint8Array[]): Uint8Array => field(number, ...fieldsOf(pod, number), ...more);
  return wrapped(part(1, pair(11, "step", "2")), part(2), part(3));
}

function frameReader(onFrame: (frame: Buffer) => void): (chunk: Buffer) => void {
  let rest = Buffer.alloc(0);
  return (chunk) => {
    rest = Buffer.concat([rest, chunk]);
    for (let end; rest.length >= 4 && (end = 4 + rest.readUInt32BE()) <= rest.length; rest = rest.subarray(end))
      onFrame(rest.subarray(4, end));
  };
}

const within = (message: Uint8Array | undefined, ...numbers: number[]): Uint8Array | undefined =>
  numbers.reduce((outer, number) => fieldsOf(outer, number)[0], message);

function versionIn(frame: Buffer): string {
  return new TextDecoder().decode(within(within(frame, 2, 1)?.subarray(MAGIC.length), 2, 1, 6));
}

/** Each verb on 3,000 pods, all in protobuf. The rate is the harmonic mean of the three writes. */
export async function protobufWorkload({ api, scaled, pick }: Trial): Promise<Figures> {
  const call = async (method: string, path: string, body?: Buffer): Promise<Uint8Array | undefined> => {
    const [status, reply] = await api.exchange(
      { ":method": method, ":path": path, "content-type": TYPE, accept: TYPE },
      body,
    );
    if (status >= 300 || !MAGIC.equals(reply.subarray(0, MAGIC.length)))
      audit(false, `${method} ${path}: ${status} ${reply.toString()}`);
    return within(reply.subarray(MAGIC.length), 2);
  };
  const pods = scaled(3000).map((i) => ({
    path: `${PODS}/pod-${i}`,
    body: podOf(`pod-${i}`, pick(["1", "500m"]), pick([0, 4, 12])),
  }));
  let events = 0;
  let last: Buffer | undefined;
  const start = await api.versionOf(PODS);
  const onFrame = (frame: Buffer): void => {
    last = frame;
    events++;
  };
  await api.stream(
    () => `${PODS}?watch=1&resourceVersion=${last ? versionIn(last) : start}`,
    frameReader(onFrame),
    TYPE,
  );
  const list = async (): Promise<void> => {
    const { length } = fieldsOf(await call("GET", `${PODS}?labelSelector=step%3D2`), 2);
    audit(length === pods.length, `listed ${length} of ${pods.length} pods`);
  };
  const figures = {
    create: await perSecond(pods, ({ body }) => call("POST", PODS, body)),
    get: await perSecond(pods, async (pod) => (pod.body = relabelled(await call("GET", pod.path)))),
    update: await perSecond(pods, ({ path, body }) => call("PUT", path, body)),
    list: round(pods.length * (await perSecond(range(4), list))),
    delete: await perSecond(pods, ({ path }) => call("DELETE", path)),
  };
  await until(() => events >= 3 * pods.length);
  return { ...figures, rate: harmonicMean([figures.create, figures.update, figures.delete]) };
}
