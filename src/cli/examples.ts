import type { Command } from "commander";

/** By the words that name the command. */
const EXAMPLES = new Map([
  ["", ["up", "submit --wait -- echo hello", "queue --watch", "help submit"]],
  ["up", ["up", "up --in-memory --port 0 --simulate 64xa100-8 --write-kubeconfig berth.kubeconfig"]],
  ["node", ["node invite"]],
  ["node invite", ["node invite --ttl 1h"]],
  ["submit", ["submit --gpus 2 --time 2h --wait -- python train.py", "submit --gpus 0.5 -it"]],
  ["queue", ["queue --watch", "queue -n team-a -o json"]],
  ["nodes", ["nodes", "nodes -o json"]],
  ["why", ["why train"]],
  ["usage", ["usage -o json", "usage --export > history.csv"]],
  ["logs", ["logs --follow --tail 20 train"]],
  ["cancel", ["cancel train appwrapper/sweep"]],
  ["hold", ["hold train"]],
  ["release", ["release train"]],
  ["priority", ["priority train 10", "priority train urgent"]],
  ["ui", ["ui", "ui --kubeconfig ~/.kube/config"]],
  ["user add", ["user add colleague --role edit --host --output colleague.kubeconfig"]],
  ["operator", ["operator --kubeconfig ~/.kube/config --leader-elect=false"]],
  ["install", ["install --crds | kubectl apply -f -", "install --systemd -- up --port 7443"]],
  ["uninstall", ["uninstall --timeout 10m"]],
  ["convert", ["convert old.yaml | kubectl apply -f -"]],
  ["can-reach", ["can-reach -f manifests/ deployment/web shop/service/db:5432"]],
  ["backup", ["backup monday.berth"]],
  ["restore", ["restore monday.berth --data-dir copy", "restore monday.berth --replace"]],
  ["simulate replay", ["simulate replay jobs.csv --fleet 64xa100-8 --policy default,fifo --html report.html"]],
  ["simulate pack", ["simulate pack --nodes 64xa100-8 --pods pods.csv --seed 42-51"]],
  ["demo", ["demo"]],
  ["completion", ["completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/berth.fish"]],
]);

/** A command without examples of its own shows those of its subcommands. */
export function addExamples(command: Command, path = ""): readonly string[] {
  const below = command.commands.flatMap((each) => addExamples(each, `${path} ${each.name()}`.trim()));
  const examples = EXAMPLES.get(path) ?? below;
  const lines = examples.map((line) => `  berth ${line}`);
  if (lines.length > 0) command.addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.join("\n")}`);
  return examples;
}
