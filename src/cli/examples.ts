import type { Command } from "commander";

const EXAMPLES = new Map([
  ["berth", ["up", "submit --wait -- echo hello", "queue --watch", "help submit"]],
  ["up", ["up", "up --in-memory --port 0 --simulate 64xa100-8 --write-kubeconfig berth.kubeconfig"]],
  ["node", ["node invite"]],
  ["queue", ["queue --watch", "queue -n team-a -o json"]],
  ["nodes", ["nodes", "nodes -o json"]],
  ["why", ["why train"]],
  ["usage", ["usage -o json", "usage --export > history.csv"]],
  ["simulate", ["simulate replay history.csv --fleet 64xa100-8 --policy default,fifo"]],
  ["logs", ["logs --follow --tail 20 train"]],
  ["cancel", ["cancel train appwrapper/sweep"]],
  ["hold", ["hold train"]],
  ["release", ["release train"]],
  ["priority", ["priority train urgent"]],
  ["ui", ["ui", "ui --kubeconfig ~/.kube/config"]],
  ["operator", ["operator --kubeconfig ~/.kube/config --leader-elect=false"]],
  ["install", ["install --crds | kubectl apply -f -", "install --systemd -- up --port 7443"]],
  ["uninstall", ["uninstall --timeout 10m"]],
  ["completion", ["completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/berth.fish"]],
]);

/** For the commands that do not bring their own. */
export function addExamples(program: Command): void {
  for (const command of [program, ...program.commands]) {
    const lines = EXAMPLES.get(command.name())?.map((line) => `  berth ${line}`);
    if (lines) command.addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.join("\n")}`);
  }
}
