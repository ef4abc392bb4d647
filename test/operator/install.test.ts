import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { chartFiles } from "../../src/operator/install/chart.ts";
import { valuesWith } from "../../src/operator/install/values.ts";

test("the chart is as `npm run generate:chart` writes it", () => {
  const paths = readdirSync("charts/berth", { recursive: true }).filter((path) => path !== "templates");
  const stale = [...chartFiles()].filter(([path, text]) => readFileSync(`charts/berth/${path}`, "utf8") !== text);
  expect(stale.map(([path]) => path)).toEqual([]);
  expect(new Set(paths)).toEqual(new Set(chartFiles().keys()));
});

test.each([
  [{ replica: 3 }, "there is no setting replica;"],
  [{ replicas: "3" }, "replicas must be a number"],
  [{ webhook: { enable: false } }, "there is no setting webhook.enable;"],
  [{ image: null }, "image must be a string"],
  [{ jobKinds: [{}] }, "jobKinds[0].group must be"],
])("the settings %j are refused", (values, message) => expect(() => valuesWith([values])).toThrow(message));
