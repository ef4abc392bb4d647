// Presses Tab in each real shell, on a terminal that script(1) gives it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { berthBin, startBerth } from "../../harness/berth.ts";
import { berth, home } from "../cli/support.ts";

const COMPLETIONS = {
  "berth rel": "berth release",
  "berth queue --w": "berth queue --watch",
  "berth queue -o j": "berth queue -o json",
  "berth why -n default tr": "berth why -n default trainer",
  "berth priority trainer tr": "berth priority trainer tr",
  "berth convert old": "berth convert old-manifest.yaml",
};
const [LINE_START, LINE_END] = ["\x01", "\x05"];

test.each([
  ["bash --norc", 'eval "$(berth completion bash)"'],
  ["zsh -f", 'bindkey -e; eval "$(berth completion zsh)"'],
  ["fish --no-config", "berth completion fish | source"],
])("%s completes commands, flags, choices, jobs and files", async (shell, setUp) => {
  const server = await startBerth({ flags: ["--in-memory", "--no-ui"] });
  onTestFinished(() => server.stop("SIGTERM"));
  await berth(["submit", "--name", "trainer", "true"], server);
  const { dir } = home();
  symlinkSync(berthBin, `${dir}/berth`);
  writeFileSync(`${dir}/old-manifest.yaml`, "");
  const env = { ...server.env, PATH: `${dir}:${process.env.PATH}`, HOME: dir, TERM: "dumb" };
  const terminal = spawn("script", ["-qec", shell, "/dev/null"], {
    cwd: dir,
    env,
    stdio: ["pipe", "ignore", "inherit"],
  });
  onTestFinished(() => void terminal.kill("SIGKILL"));
  let lines = 0;
  const enter = (keys) => {
    const file = `${dir}/${++lines}`;
    terminal.stdin.write(`${keys} > ${file}\n`);
    return expect.poll(() => existsSync(file) && readFileSync(file, "utf8").trim(), { timeout: 20_000 });
  };
  await enter(`${setUp}; echo ready`).toBe("ready");
  for (const [typed, completed] of Object.entries(COMPLETIONS))
    await enter(`${typed}\t${LINE_START}echo ${LINE_END}`).toBe(completed);
  terminal.stdin.end("exit\n");
  await once(terminal, "close");
});
