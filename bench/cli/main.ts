// What people wait for at a terminal: each command's start, and `convert` on a large tree.
import { Argument, program } from "commander";
import { timeConvert } from "./convert.ts";
import { timeStarts } from "./starts.ts";

// Exiting, unlike dying of a signal, stops the server and removes the folders.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

await program
  .name("npm run bench:cli --")
  .addArgument(new Argument("[part]", "only this").choices(["starts", "convert"]))
  .option("--files <n>", "how many to convert", Number, 10_000)
  .option("--runs <n>", "of each command, for the median", Number, 5)
  .action(async (part: string | undefined, { files, runs }: { files: number; runs: number }) => {
    if (part !== "convert") await timeStarts(runs);
    if (part !== "starts") await timeConvert(files);
  })
  .parseAsync();
