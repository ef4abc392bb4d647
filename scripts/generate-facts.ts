/** Regenerates the table of facts, the types and the resource constants from real Kubernetes. */
import { writeFile } from "node:fs/promises";
import { generateFiles } from "./facts/generate.ts";

for (const [path, text] of await generateFiles()) await writeFile(new URL(`../${path}`, import.meta.url), text);
