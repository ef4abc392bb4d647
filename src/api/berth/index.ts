export * from "./app-wrapper.ts";
export * from "./crds.ts";
export * from "./names.ts";
