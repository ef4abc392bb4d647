import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { berth, home } from "../cli/support.ts";

const ODD = 'a "b" 100% $HOME \\ é';

test.each([
  [[], / up --data-dir \S+\/share\/berth$/m],
  [["--", "--bind-address", "0.0.0.0"], / up --bind-address 0.0.0.0 --data-dir /],
  [["--", "node"], / node --data-dir \S+\/berth-node$/m],
  [["--", "up", "--data-dir", ODD], / up --data-dir "a \\"b\\" 100%% \$\$HOME \\\\ é"$/m],
])("systemd accepts the unit for %j", async (args, command) => {
  const place = home();
  const path = `${place.dir}/berth.service`;
  writeFileSync(path, (await berth(["install", "--systemd", ...args], place)).stdout);
  expect(readFileSync(path, "utf8")).toMatch(command);
  expect(readFileSync(path, "utf8")).toMatch(/^KillMode=process\nOOMPolicy=continue$/m);
  expect(spawnSync("systemd-analyze", ["verify", path], { encoding: "utf8" })).toMatchObject({ status: 0, stderr: "" });
});

test.each([
  ["--systemd -- queue", "runs `berth up` or `berth node`"],
  ["--systemd -- up --no-such-flag", "unknown option"],
  ["--systemd -- up --in-memory", "--in-memory"],
  ["--systemd -- node invite", "unknown"],
  ["--systemd -- node --register-with-taints a", "invalid taint spec"],
  ["--systemd --crds", "cannot be used with"],
  ["up", "--systemd"],
])("install %s is refused", async (line, message) => {
  const result = await berth(["install", ...line.split(" ")], home());
  expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
