import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { cli: "src/cli/main.ts", flags: "src/flags/index.ts" },
  outdir: "dist",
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
  logLevel: "warning",
});
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "tsconfig.types.json"], {
  stdio: "inherit",
});
