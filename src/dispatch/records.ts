import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { ignoreNotFound } from "../api/errors.ts";
import { getOwn } from "../api/json.ts";
import { memoize } from "../api/memo.ts";
import { secrets } from "../api/resources.ts";
import type { Cluster } from "../client/cluster.ts";
import type { Charge, Engine, Holding, Recorded } from "../engine/engine.ts";
import type { Shape } from "../model/shape.ts";

/** What the write that admits a workload leaves on it, and what a restart rebuilds its holds from. */
export interface AdmissionRecord {
  readonly attempt: number;
  /** A Job's generation once admitted. Suspending it changes that, so an old record cannot be put back. */
  readonly generation?: number | undefined;
  readonly charge?: Charge | undefined;
  /** By a digest of the shape: how many slots on which node, with which devices. */
  readonly slots: Readonly<Record<string, readonly Recorded[]>>;
}

export const KEY_SECRET = "berth-admission-key";
/** An object's annotations may take 256 KiB in all. */
const LONGEST_RECORD = 200_000;

const digestOf = memoize((shapeKey) => createHash("sha256").update(shapeKey).digest("hex").slice(0, 10));

export function holdingOf(engine: Engine, workloadId: string): Pick<AdmissionRecord, "charge" | "slots"> {
  const rowsOf = ({ nodes, devices }: Holding): Recorded[] =>
    [...nodes].map(([node, slots]) => (devices.get(node)?.length ? [node, slots, devices.get(node)] : [node, slots]));
  const slots = engine.holdingsOf(workloadId).map((holding) => [digestOf(holding.shape.key), rowsOf(holding)] as const);
  return { charge: engine.viewOf(workloadId)?.charge, slots: Object.fromEntries(slots) };
}

export function recordedNodes({ slots }: AdmissionRecord): (shape: Shape) => Iterable<Recorded> {
  return (shape) => getOwn(slots, digestOf(shape.key)) ?? [];
}

/** Signs records for one object's uid, so that whoever can edit a Job can neither invent one nor copy one. */
export class Notary {
  private readonly key: Buffer;

  private constructor(key: Buffer) {
    this.key = key;
  }

  /** The key lives in a Secret, made on first use, so that every restart and replica has the same one. */
  static async load(cluster: Cluster, namespace: string): Promise<Notary> {
    const metadata = { namespace, name: KEY_SECRET };
    const secret =
      (await cluster.get(secrets, metadata).catch(ignoreNotFound)) ??
      (await cluster.create(secrets, { metadata, immutable: true, data: { key: randomBytes(32).toString("base64") } }));
    const key = Buffer.from(secret.data?.["key"] ?? "", "base64");
    if (key.length < 16) throw new Error(`Secret ${namespace}/${KEY_SECRET} has no usable key; delete it`);
    return new Notary(key);
  }

  /** `{…} signature`. */
  seal(uid: string, record: AdmissionRecord): string {
    let body = JSON.stringify(record);
    // Without its devices, a restart finds it others on the same nodes.
    if (body.length > LONGEST_RECORD) {
      const rows = Object.entries(record.slots).map(([shape, nodes]) => [shape, nodes.map((row) => row.slice(0, 2))]);
      body = JSON.stringify({ ...record, slots: Object.fromEntries(rows) });
    }
    // Without its slots, a restart still knows that it was admitted, and finds it room again.
    if (body.length > LONGEST_RECORD) body = JSON.stringify({ ...record, slots: {} });
    return `${body} ${this.sign(uid, body)}`;
  }

  /** Undefined unless this cluster's Berth wrote the text for this very object. */
  open(uid: string, text: string | undefined): AdmissionRecord | undefined {
    if (text === undefined) return undefined;
    const space = text.lastIndexOf(" ");
    const body = text.slice(0, space);
    const given = Buffer.from(text.slice(space + 1));
    const expected = Buffer.from(this.sign(uid, body));
    return given.length === expected.length && timingSafeEqual(given, expected) ? JSON.parse(body) : undefined;
  }

  private sign(uid: string, body: string): string {
    return createHmac("sha256", this.key).update(`${uid}\n${body}`).digest("base64url");
  }
}
