import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const EMITTED = "dist/types/all";
const RELATIVE_IMPORT = /(?<=(?:from |import\()")(\.[^"]*)\.ts(?=")/g;
const NODE_TYPES = '/// <reference types="node" />\n';

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Ships the declarations that the modules (paths below src, without extension) reach, for `import` and for `require`. */
export async function writeDeclarations(entries: readonly string[]): Promise<void> {
  await promisify(execFile)(process.execPath, [
    "node_modules/typescript/bin/tsc",
    "-p",
    "scripts/tsconfig.declarations.json",
  ]);
  const reached = new Set(entries);
  for (const module of reached) {
    const text = readFileSync(`${EMITTED}/${module}.d.ts`, "utf8").replace(RELATIVE_IMPORT, (_, path: string) => {
      reached.add(join(dirname(module), path));
      return `${path}.js`;
    });
    for (const format of ["esm", "cjs"])
      write(`dist/types/${format}/${module}.d.ts`, entries.includes(module) ? NODE_TYPES + text : text);
  }
  write("dist/types/cjs/package.json", '{ "type": "commonjs" }\n');
  rmSync(EMITTED, { recursive: true });
}
