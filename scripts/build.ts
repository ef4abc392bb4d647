import { rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { OWN_BUNDLES } from "../src/cli/bundles.ts";
import { writeDeclarations } from "./declarations.ts";
import { writeNotices } from "./notices.ts";

/** Each of `exports` in package.json is built from the file of its name in src/public. */
const entries = Object.values(manifest.exports).flatMap((target) =>
  typeof target === "string" ? [] : [basename(target.import.default, ".js")],
);

const bundling: BuildOptions = {
  bundle: true,
  // Keeps each `import()` in a chunk of its own, so a command loads only what it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["lmdb"],
  banner: {
    js: `import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);`,
  },
  metafile: true,
  logLevel: "warning",
};

const onlyCommands = (modules: readonly string[]): Plugin => ({
  name: "only-commands",
  setup: (builder) =>
    builder.onResolve({ filter: /^\.\/commands\// }, ({ path }) =>
      modules.includes(basename(path, ".ts")) ? undefined : { external: true },
    ),
});

rmSync("dist", { recursive: true, force: true });
// Bundled together, the program and the library would cut each other into many more chunks, and both would start slower.
const results = await Promise.all([
  build({ ...bundling, entryPoints: { cli: "src/cli/start.ts", main: "src/cli/main.ts" }, outdir: "dist" }),
  ...OWN_BUNDLES.map(({ name, modules }) =>
    build({
      ...bundling,
      entryPoints: { [name]: "src/cli/main.ts" },
      chunkNames: `${name}-[name]-[hash]`,
      outdir: "dist",
      plugins: [onlyCommands(modules)],
    }),
  ),
  build({ ...bundling, entryPoints: entries.map((name) => `src/public/${name}.ts`), outdir: "dist/lib" }),
  build({
    entryPoints: ["web/main.tsx", "web/style.css", "web/index.html", "web/icon.svg"],
    outdir: "dist/web",
    bundle: true,
    minify: true,
    format: "esm",
    loader: { ".html": "copy", ".svg": "copy" },
    metafile: true,
    logLevel: "warning",
  }),
  writeDeclarations(entries.map((name) => `public/${name}`)),
]);
writeNotices(
  "dist/THIRD-PARTY-NOTICES.txt",
  results.flatMap((result) => result?.metafile ?? []),
);
// `require` gets the very module that `import` does, so there is one of each class.
for (const name of entries) writeFileSync(`dist/lib/${name}.cjs`, `module.exports = require("./${name}.js");\n`);
