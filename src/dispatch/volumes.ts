import { jsonEqual } from "../api/json.ts";
import { keyOf, type Stored } from "../api/object.ts";
import type { Resource } from "../api/resource.ts";
import { persistentVolumeClaims, persistentVolumes, pods, storageClasses } from "../api/resources.ts";
import type { PersistentVolumeClaim, Pod } from "../api/types/core-v1.ts";
import type { Informers } from "../client/informer.ts";
import { claimNamesOf, readClaim, type Storage, type VolumesReading } from "../model/topology/volumes.ts";

export const STORAGE_RESOURCES: readonly Resource[] = [persistentVolumeClaims, persistentVolumes, storageClasses];

const claimKeysOf = (pod: Pod): string[] | undefined =>
  pod.spec.volumes && claimNamesOf(pod).map((name) => keyOf({ namespace: pod.metadata.namespace, name }));
const volumeOf = ({ spec }: PersistentVolumeClaim): string | undefined => spec?.volumeName || undefined;
const classOf = ({ spec }: PersistentVolumeClaim): string | undefined => spec?.storageClassName || undefined;

export interface VolumeListeners {
  touchPod(uid: string): void;
  rereadTemplates(key: string): void;
}

/** Claims and their volumes. It tells those who have read a claim when it has come to mean something else. */
export class VolumeBook {
  readonly forPods: Storage;
  readonly forTemplates: Storage;
  /** The claims that have been read, and what they meant then. */
  private readonly meanings = new Map<string, { readonly reading: VolumesReading; isInTemplate: boolean }>();
  private readonly stored: Storage;
  private readonly informers: Informers;

  constructor(informers: Informers) {
    this.informers = informers;
    this.stored = {
      claim: (key) => informers.of(persistentVolumeClaims).get(key),
      volume: (name) => informers.of(persistentVolumes).get(name),
      storageClass: (name) => informers.of(storageClasses).get(name),
    };
    this.forPods = { ...this.stored, claim: (key) => this.read(key, false) };
    this.forTemplates = { ...this.stored, claim: (key) => this.read(key, true) };
  }

  follow(listeners: VolumeListeners): void {
    const { informers } = this;
    const claims = informers.of(persistentVolumeClaims);
    const review = (keys: Iterable<string>): void => {
      for (const key of keys) this.review(key, listeners);
    };
    const nameOf = (object: Stored | undefined, old: Stored | undefined): string =>
      keyOf((object ?? old)?.metadata ?? { name: "" });
    claims.subscribe((claim, old) => review([nameOf(claim, old)]));
    informers
      .of(persistentVolumes)
      .subscribe((volume, old) => review(claims.index(volumeOf).get(nameOf(volume, old)).keys()));
    informers.of(storageClasses).subscribe((type, old) => review(claims.index(classOf).get(nameOf(type, old)).keys()));
  }

  private meaningOf(key: string): VolumesReading {
    const [namespace = "", name = ""] = key.split("/");
    return readClaim(namespace, name, this.stored);
  }

  private read(key: string, isInTemplate: boolean): PersistentVolumeClaim | undefined {
    const known = this.meanings.get(key);
    if (known === undefined) this.meanings.set(key, { reading: this.meaningOf(key), isInTemplate });
    else known.isInTemplate ||= isInTemplate;
    return this.stored.claim(key);
  }

  private review(key: string, listeners: VolumeListeners): void {
    const known = this.meanings.get(key);
    if (known === undefined || jsonEqual(known.reading, this.meaningOf(key))) return;
    this.meanings.delete(key);
    for (const pod of this.informers.of(pods).index(claimKeysOf).get(key).values())
      listeners.touchPod(pod.metadata.uid);
    if (known.isInTemplate) listeners.rereadTemplates(key);
  }
}
