import { expect } from "vitest";
import { events, persistentVolumeClaims, persistentVolumes } from "../../../src/api/resources.ts";
import type { Story } from "../support/world.ts";

/** Volumes are shared by all stories, so their names and class are the story's own. */
const volume = (w, name, storage, spec = {}) =>
  w.create(persistentVolumes, {
    metadata: { name: `${w.namespace}-disk.${name}` },
    spec: {
      storageClassName: w.namespace,
      accessModes: ["ReadWriteOnce"],
      capacity: { storage },
      hostPath: { path: "/data" },
      ...spec,
    },
  });
const claim = (w, name, storage, spec = {}) =>
  w.create(persistentVolumeClaims, {
    metadata: { name },
    spec: {
      storageClassName: w.namespace,
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage } },
      ...spec,
    },
  });
const bindings = async (w) =>
  (await w.list(persistentVolumeClaims)).map(({ spec, status }) => spec.volumeName?.split(".")[1] ?? status.phase);

export const volumeStories: Story[] = [
  {
    name: "a claim takes the volume kept for it, or the one that it names, or else the smallest that fits",
    async run(w) {
      await volume(w, "tiny", "1Gi");
      await volume(w, "large", "9Gi");
      await volume(w, "snug", "3Gi");
      await volume(w, "block", "2Gi", { volumeMode: "Block" });
      await volume(w, "readonly", "2Gi", { accessModes: ["ReadOnlyMany"] });
      await volume(w, "kept", "20Gi", { claimRef: { namespace: w.namespace, name: "b" } });
      await claim(w, "a", "2Gi");
      await claim(w, "b", "2Gi");
      await claim(w, "c", "1Gi", { volumeName: `${w.namespace}-disk.large` });
      await claim(w, "d", "2Gi");
      expect(await bindings(w)).toEqual(["snug", "kept", "large", "Pending"]);
    },
  },
  {
    name: "a claim waits for a volume and says so; a released volume is not handed out again",
    isVirtualOnly: true,
    async run(w) {
      await claim(w, "first", "1Gi");
      expect(await w.list(events)).toContainEqual(
        expect.objectContaining({ type: "Warning", reason: "FailedBinding" }),
      );
      const { name } = (await volume(w, "only", "1Gi")).metadata;
      await claim(w, "second", "1Gi");
      expect(await bindings(w)).toEqual(["only", "Pending"]);
      await w.delete(persistentVolumeClaims, "first");
      expect([(await w.get(persistentVolumes, name)).status.phase, await bindings(w)]).toEqual([
        "Released",
        ["Pending"],
      ]);
      await w.patch(persistentVolumes, name, { spec: { claimRef: null } });
      expect(await bindings(w)).toEqual(["only"]);
    },
  },
  {
    name: "a bound volume is held when it is deleted, and its claim is lost if it is forced away",
    isVirtualOnly: true,
    async run(w) {
      const [held, forced] = [await volume(w, "held", "1Gi"), await volume(w, "forced", "2Gi")];
      await Promise.all([claim(w, "a", "1Gi"), claim(w, "b", "1Gi")]);
      for (const { metadata } of [held, forced]) await w.delete(persistentVolumes, metadata.name);
      await w.patch(persistentVolumes, forced.metadata.name, { metadata: { finalizers: null } });
      expect((await w.list(persistentVolumeClaims)).map(({ status }) => status.phase)).toEqual(["Bound", "Lost"]);
      expect(await w.names(persistentVolumes)).toEqual([held.metadata.name]);
      await w.delete(persistentVolumeClaims, "a");
      expect(await w.names(persistentVolumes)).toEqual([]);
    },
  },
];
