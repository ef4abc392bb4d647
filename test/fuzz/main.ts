// The long run. It prints each kind of fault once, with the command that shows its input.
import { program } from "commander";
import { fuzz } from "./runner.ts";

program
  .name("npm run fuzz --")
  .argument("[targets...]", "names from test/fuzz/targets.ts; by default all")
  .option("--seed <n>", "by default a new one", Number, Date.now() % 100_000)
  .option("--scale <n>", "how many times as long as the short run", Number, 30)
  .option("--slow <seconds>", "the most CPU time that one input may take", Number, 2)
  .option("--show <index>", "print and try this one input of the target", Number)
  .parse();

const names = program.args;
const { seed, scale, slow, show } = program.opts();
const first = show === undefined ? undefined : { name: names[0], index: show };
const seen = new Set<string>();
await fuzz({ names, seed, scale, slowSeconds: slow, first, isShown: first !== undefined }, ({ fault, tally }) => {
  if (tally) console.log(`${tally.name}: ${tally.accepted} accepted, ${tally.refused} refused`);
  if (fault === undefined) return;
  process.exitCode = 1;
  const kind = fault.name + fault.fault.split("\n")[1];
  if (!seen.has(kind))
    console.log(`npm run fuzz -- ${fault.name} --seed ${seed} --show ${fault.index}\n  ${fault.fault}`);
  seen.add(kind);
});
