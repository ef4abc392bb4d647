import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generateFiles } from "../../scripts/facts/generate.ts";

test("`npm run generate` gives the committed facts, types and resources", async () => {
  const files = await generateFiles();
  for (const [path, text] of files) expect(readFileSync(path, "utf8"), path).toBe(text);
  expect(readdirSync("src/api/types").filter((name) => !files.has(`src/api/types/${name}`))).toEqual([]);
});
