import { expect, onTestFinished, test } from "vitest";
import { startBerth } from "../../harness/berth.ts";
import { berth, home } from "./support.ts";

test("a colleague without an account is told what they cannot do", { timeout: 60_000 }, async () => {
  const server = await startBerth({ flags: ["--in-memory", "--no-ui"] });
  onTestFinished(() => server.stop("SIGTERM"));
  const file = `${home().dir}/kubeconfig`;
  await berth(["user", "add", "no-such-account", "--host", "--output", file], server);
  const run = (command, ...args) => berth([command, "--kubeconfig", file, ...args], server);
  expect(await run("submit", "--wait", "true")).toMatchObject({ code: 127, stderr: expect.stringMatching(/^berth: /) });
  expect(await run("nodes")).toMatchObject({ code: 5, stderr: expect.stringContaining("shows your own jobs") });
});
