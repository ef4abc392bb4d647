/** The scripts only ask the program, so they never go out of date. Where it offers nothing, the shell offers files. */
import type { Command, Option } from "commander";

const SCRIPTS = {
  bash: `_berth() { COMPREPLY=($(berth __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)); }
complete -o default -F _berth berth`,
  zsh: `_berth() {
  local -a found=(\${(f)"$(berth __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _berth berth`,
  fish: `function __berth_complete
  set -l word (commandline -ct)
  set -l found (berth __complete -- (commandline -opc)[2..] "$word" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$word"; end
end
complete -c berth -f -a '(__berth_complete)'`,
};

const TAKE_JOBS = ["why", "logs", "cancel", "hold", "release", "priority"];
/** A gang's name is free text, and what a shell would act on is not offered. */
const PLAIN = /^[\w.-]+$/;

export function printScript(shell: keyof typeof SCRIPTS): void {
  console.log(SCRIPTS[shell]);
}

async function jobNames(words: readonly string[]): Promise<string[]> {
  const [{ withSession }, { readQueue }] = await Promise.all([import("./session.ts"), import("./workloads.ts")]);
  const valueOf = (...flags: string[]): string | undefined => words.find((_, i) => flags.includes(words[i - 1] ?? ""));
  let names: string[] = [];
  await withSession(
    { kubeconfig: valueOf("--kubeconfig"), namespace: valueOf("-n", "--namespace") },
    async (session) => {
      names = (await readQueue(session)).items.map(({ row }) => row.name);
    },
  );
  return names;
}

async function candidates(program: Command, before: readonly string[], word: string): Promise<readonly string[]> {
  if (before.includes("--")) return [];
  let command = program;
  for (const each of before) command = command.commands.find((sub) => sub.name() === each) ?? command;
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const isNamedAt = ({ required, long, short }: Option, place: number): boolean =>
    required && [long, short].includes(before.at(place) ?? "-");
  const pending = options.find((option) => isNamedAt(option, -1));
  if (pending) return pending.argChoices ?? [];
  if (word.startsWith("-")) return options.flatMap(({ long }) => long ?? []);
  // Its second argument is no job.
  if (command.name() === "priority" && before.at(-1) !== "priority" && !options.some((option) => isNamedAt(option, -2)))
    return [];
  if (command.name() === "help") return candidates(program, before.slice(1), word);
  if (TAKE_JOBS.includes(command.name())) return jobNames(before);
  return command.registeredArguments[0]?.argChoices ?? help.visibleCommands(command).map((sub) => sub.name());
}

/** The last word is the one being typed, and may be empty. */
export async function printCandidates(program: Command, words: readonly string[]): Promise<void> {
  const word = words.at(-1) ?? "";
  for (const each of await candidates(program, words.slice(0, -1), word))
    if (each.startsWith(word) && PLAIN.test(each)) console.log(each);
}
