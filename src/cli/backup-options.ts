/** Declares `berth backup` and `berth restore`. */
import type { Command } from "commander";

const DATA_DIR_HELP = "the data folder (default: that of the local `berth up`, or else $XDG_DATA_HOME/berth)";

export function declareBackup(program: Command): void {
  program
    .command("backup")
    .description("copy a data folder's objects and credentials to a file, even while `berth up` runs")
    .argument("<file>", "the file to write, readable by you alone")
    .option("--data-dir <dir>", DATA_DIR_HELP)
    .option("--force", "replace the file if it exists")
    .action(async (file, options) => (await import("./commands/backup.ts")).backup(file, options));

  program
    .command("restore")
    .description("make a data folder from a backup, or put one back in place")
    .argument("<file>", "what `berth backup` wrote")
    .option("--data-dir <dir>", DATA_DIR_HELP)
    .option(
      "--replace",
      "set aside what the folder holds, and restart a server that runs on it; jobs that the backup lacks end, and lose their logs",
    )
    .action(async (file, options) => (await import("./commands/backup.ts")).restore(file, options));
}
