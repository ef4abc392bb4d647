import { createRequire } from "node:module";
import type * as Lmdb from "lmdb";

/** Its CommonJS build is one file, which loads in half the time of its ES modules. */
export const { open } = createRequire(import.meta.url)("lmdb") as typeof Lmdb;
