import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { chartFiles } from "../src/operator/install/chart.ts";

rmSync("charts/berth", { recursive: true, force: true });
mkdirSync("charts/berth/templates", { recursive: true });
for (const [path, text] of chartFiles()) writeFileSync(`charts/berth/${path}`, text);
