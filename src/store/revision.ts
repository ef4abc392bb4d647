import { stringifyJson } from "../api/codec/json.ts";
import type { Stored } from "../api/object.ts";

/** A value with its JSON, which is made once for the disk, the reply and every watcher. */
export class Encoded<T = Stored> {
  readonly object: T;
  private text: string | undefined;

  constructor(object: T) {
    this.object = object;
  }

  get json(): string {
    return this.text ?? stringifyJson(this.object);
  }

  keepJson(): string {
    return (this.text = this.json);
  }

  /** Keeping the text of every stored object would nearly double the memory. */
  dropJson(): void {
    this.text = undefined;
  }
}

/** One state of one object. A deletion holds the object's final state. */
export class Revision extends Encoded {
  readonly table: string;
  readonly key: string;
  readonly version: number;
  /** Names the object on disk: the version that created it. It is short whatever the name, and sorts by age. */
  readonly slot: number;
  readonly isDeletion: boolean;
  /** The state that this one replaced. It is let go when this revision leaves the history. */
  previous: Revision | undefined;
  /** The length of the JSON, as a measure of the memory held. */
  size = 0;

  constructor(table: string, key: string, object: Stored, slot: number, isDeletion: boolean, previous?: Revision) {
    super(object);
    this.table = table;
    this.key = key;
    this.version = Number(object.metadata.resourceVersion);
    this.slot = slot;
    this.isDeletion = isDeletion;
    this.previous = previous;
  }
}
