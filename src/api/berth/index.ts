export * from "./app-wrapper.ts";
export * from "./crds.ts";
export * from "./names.ts";
export * from "./queue.ts";
export * from "./quota-subtree.ts";
