// Turns the TypeScript blocks of the library's pages into the files of a user's project.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const examples = ["testing", "client", "apply", "objects", "drivers"].flatMap((page) =>
  Array.from(readFileSync(`docs/${page}.md`, "utf8").matchAll(/^```ts\n(.*?)^```/gms), ([, code], index) => ({
    name: `${page}-${index}`,
    code,
    runner: /from "(vitest|node:test)"/.exec(code)?.[1],
  })),
);

/** An example that names no runner is a script, and runs under both. */
const scripts = examples.filter(({ runner }) => !runner);
const countFor = (wanted) => examples.filter(({ runner }) => !runner || runner === wanted).length;

export const RUNNERS = {
  vitest: {
    args: [resolve("node_modules/vitest/vitest.mjs"), "run", "all-vitest.test.ts"],
    passed: new RegExp(`Tests +${countFor("vitest")} passed \\(`),
  },
  "node:test": {
    args: ["--test", "--test-reporter=tap", "out/all-node.test.js"],
    passed: new RegExp(`^# pass ${countFor("node:test")}$`, "m"),
  },
};

const suiteFor = (wanted) =>
  [
    `import { test } from "${wanted}";`,
    ...examples.filter(({ runner }) => runner === wanted).map(({ name }) => `import "./${name}.ts";`),
    ...scripts.map(
      ({ name }) => `test("${name}", { timeout: 60_000 }, async () => void (await import("./${name}.ts")));`,
    ),
  ].join("\n");

export function writeExamples(project: string) {
  const write = (name, text) => writeFileSync(join(project, name), text);
  cpSync("examples/library", project, { recursive: true });
  cpSync("test/library/types.ts", join(project, "types.ts"));
  for (const { name, code } of examples) write(`${name}.ts`, code);
  write("all-vitest.test.ts", suiteFor("vitest"));
  write("all-node.test.ts", suiteFor("node:test"));
  write(
    "required.cts",
    'import berth = require("berth");\nexport const start: () => Promise<berth.TestCluster> = berth.startCluster;',
  );
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    noUncheckedIndexedAccess: true,
    target: "es2023",
    module: "nodenext",
    outDir: "out",
    rewriteRelativeImportExtensions: true,
    skipLibCheck: true,
  };
  write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["*.ts", "*.cts"] }));
  // Berth's declarations are checked too, which those of the borrowed packages would not survive.
  const entries = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).exports).filter(
    (path) => !path.endsWith(".json"),
  );
  write("entries.mts", entries.map((path) => `import "berth${path.slice(1)}";`).join("\n"));
  write(
    "tsconfig.entries.json",
    JSON.stringify({
      compilerOptions: { ...compilerOptions, noEmit: true, skipLibCheck: false },
      files: ["entries.mts"],
    }),
  );
  for (const borrowed of ["node_modules/vitest", "node_modules/@kubernetes/client-node"]) {
    mkdirSync(dirname(join(project, borrowed)), { recursive: true });
    symlinkSync(resolve(borrowed), join(project, borrowed));
  }
}
