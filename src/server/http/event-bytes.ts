import type { KubeObject } from "../../api/object.ts";
import type { Encoded } from "../../store/revision.ts";

/** Some thousands of events, which is as far apart as watchers that keep reading get. */
const GENERATION_BYTES = 4 << 20;

export interface StreamEvent {
  readonly type: string;
  readonly item: Encoded<KubeObject>;
}

type Generation = WeakMap<Encoded<KubeObject>, { readonly type: string; readonly bytes: Uint8Array }>;

/** The latest events in one encoding, so that each is encoded once for all its watchers. */
export class EventBytes {
  private young: Generation = new WeakMap();
  private old: Generation = new WeakMap();
  private youngBytes = 0;

  of(event: StreamEvent, encode: (event: StreamEvent) => Uint8Array): Uint8Array {
    const { type, item } = event;
    const known = this.young.get(item) ?? this.old.get(item);
    if (known?.type === type) return known.bytes;
    if (this.youngBytes > GENERATION_BYTES) [this.old, this.young, this.youngBytes] = [this.young, new WeakMap(), 0];
    const bytes = encode(event);
    this.young.set(item, { type, bytes });
    this.youngBytes += bytes.length;
    return bytes;
  }
}
