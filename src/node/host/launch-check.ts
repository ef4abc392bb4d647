import { accessSync, constants, existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { SYSTEM_PATH } from "./shell.ts";
import type { Launch } from "./shim.ts";

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, searchPath: string, cwd = "/"): string | undefined {
  return searchPath
    .split(":")
    .map((folder) => resolve(cwd, folder, name))
    .find(isExecutable);
}

export function checkText({ argv, env }: Pick<Launch, "argv" | "env">): void {
  if (argv.some((word) => word.includes("\0"))) throw new Error("the command holds a NUL character");
  for (const [name, value] of env) if (value.includes("\0")) throw new Error(`variable ${name} holds a NUL character`);
}

/** Throws for what a shell would report less clearly. */
export function checkLaunch(launch: Launch): void {
  const { argv, env, cwd, account, hasTerminal } = launch;
  checkText(launch);
  for (const tool of [account && "setpriv", hasTerminal && "script"])
    if (tool && !findProgram(tool, SYSTEM_PATH))
      throw new Error(`the node lacks \`${tool}\`, which is part of util-linux`);
  // What another account can see is not for Berth to tell: its shell reports that, in the output.
  if (account) return;
  const [command = ""] = argv;
  const path = env.get("PATH") ?? "";
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`workingDir "${cwd}" is not a folder on this machine`);
  }
  if (command.includes("/")) {
    if (!existsSync(resolve(cwd, command))) throw new Error(`exec: "${command}": no such file (working in ${cwd})`);
    if (!isExecutable(resolve(cwd, command))) throw new Error(`exec: "${command}": not an executable file`);
  } else if (!findProgram(command, path, cwd)) {
    throw new Error(`exec: "${command}": executable file not found in $PATH (${path})`);
  }
}
