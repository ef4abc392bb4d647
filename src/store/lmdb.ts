import { createRequire } from "node:module";
import type * as Lmdb from "lmdb";

const load = createRequire(import.meta.url);

export const LMDB_PATH = load.resolve("lmdb");

/** Its CommonJS build is one file, which loads in half the time of its ES modules. */
export const { open } = load(LMDB_PATH) as typeof Lmdb;
