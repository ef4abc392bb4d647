/** `berth/flags`. */
export * from "../flags/index.ts";
