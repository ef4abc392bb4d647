import { ageOf } from "../../duration.ts";
import type { Column } from "../../kind.ts";
import type { KubeObject } from "../../object.ts";

export const nameColumn: Column<KubeObject> = {
  name: "Name",
  format: "name",
  value: ({ metadata }) => metadata.name ?? "",
};

export const ageColumn: Column<KubeObject> = {
  name: "Age",
  value: ({ metadata }, nowMs) => ageOf(metadata.creationTimestamp, nowMs),
};

export const orNone = (text: string | undefined): string => text || "<none>";
