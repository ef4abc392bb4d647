// Inputs that are well formed, or nearly, and so get past the first checks.
import { extendedLibrary } from "../../src/cel/library/index.ts";
import type { Dice } from "./dice.ts";
import { KEYS, NUMBERS, oddValue, placesIn } from "./mutate.ts";

/** Each `<name>` stands for one of that rule's forms. The first form of a rule must lead to an end. */
type Grammar = Record<string, readonly string[]>;

const words = (text: string): string[] => text.split(" ");
const number = [..."0 1 2 3 7 12 31 59 100 1000".split(" "), ...NUMBERS];

function from(grammar: Grammar, deepest = 6): (dice: Dice) => string {
  const rules: Grammar = { number, key: KEYS, ...grammar };
  const expand = (dice: Dice, name: string, depth: number): string =>
    (depth > deepest ? rules[name][0] : dice.pick(rules[name])).replace(/<([a-z]+)>/g, (_, inner) =>
      expand(dice, inner, depth + 1 + dice.below(2)),
    );
  return (dice) => expand(dice, "start", 0);
}

const PATTERNS: Grammar = {
  pattern: words(
    "a . \\w [^a] \\pL (<pattern>) <pattern><pattern> <pattern>|<pattern> (<pattern>)* (<pattern>)+? (<pattern>){<number>} (<pattern>){1,1000} (?i)<pattern> ^ $",
  ),
};
export const pattern = from({ start: ["<pattern>"], ...PATTERNS }, 9);

const calls = [...extendedLibrary().values()].flat().flatMap(({ name, isMethod, params }) => {
  const args = params.slice(isMethod ? 1 : 0).map(() => "<value>");
  return /^[a-z]/.test(name) ? [`${isMethod ? "<value>." : ""}${name}(${args.join()})`] : [];
});

export const expression = from(
  {
    ...PATTERNS,
    start: ["<value>"],
    value: ["<atom>", "<atom>", "dyn(<value>)", "dyn(<call>)", "<call>", "<form>", "dyn(<form>)"],
    atom: [
      ...words(
        "text list map deep <number> <number>u true null '' 'a' '%s%.<number>f' '<key>' r'<pattern>' b'\\xff' [] {} 1.5 int",
      ),
      ...words("quantity('<number>') duration('<number>h') timestamp(<number>) semver('1.<number>.0') optional.none()"),
    ],
    call: [...new Set(calls)],
    form: [
      ...words("+ - * / % == != < >= && || in").map((operator) => `(<value> ${operator} <value>)`),
      ...words("all exists exists_one map filter").map((macro) => `list.${macro}(text, <value>)`),
      ...words("transformList transformMap transformMapEntry").map((macro) => `<value>.${macro}(text, map, <value>)`),
      ...words(
        "[<value>,<value>] {<value>:<value>} <value>[<value>] <value>[?<value>] <value>.?a <value>.<key> has(<value>.a) -<value> !<value>",
      ),
      "(<value> ? <value> : <value>)",
      "cel.bind(text, <value>, <value>)",
      "cel.bind(list, [list, list, list], <value>)",
      "cel.bind(text, text + text, <value>)",
    ],
  },
  9,
);

export const quantity = from({
  start: words("<number> <number><suffix> -<number>.<number><suffix> +<number>e<number> <number>E-<number>"),
  suffix: words("n u m k M G T P E Ki Mi Gi Ti Pi Ei i e"),
});

export const labelSelector = from({
  start: ["<term>", "<term>,<start>"],
  term: ["<name>", "!<name>", "<name><operator><name>", "<name> in (<names>)", "<name> notin (<names>)"],
  operator: words("= == != < >"),
  names: ["<name>", "<name>, <names>"],
  name: words("a example.com/b in <key> <number>"),
});

export const duration = from({
  start: words("<part> <part><start> -<start>"),
  part: ["<number><unit>", "<number>.<number><unit>"],
  unit: words("s ns us µs ms m h d w"),
});

export const schedule = from({
  start: [
    "<field> <field> <field> <field> <field>",
    "<field> * * * *",
    "0 0 <field> <field> ?",
    "TZ=<zone> <start>",
    "@every <number>s",
    "@<key>",
  ],
  zone: words("UTC Australia/Lord_Howe Pacific/Apia Local <key>"),
  field: words("* * * ? 1 2 30 jan sun <number> <number>-<number> <field>/<number> <field>,<field>"),
});

export const jsonPath = from(
  {
    start: words("<step> <step><start> <step><start>"),
    step: words(
      ".a .* .. ..a [*] [*,*,*] [<number>] [<number>:<number>:<number>] ['<key>'] .<key> [?(@<start>)] [?(@<start>==<number>)]",
    ),
  },
  12,
);

export const yaml = from({
  start: [
    "<node>",
    "a: &a <node>\nb: &b <node>\n<node>: <node>",
    "- <node>\n- <node>",
    "<start>\n---\n<start>",
    "? <node>\n: <node>",
    "a: |<number>\n  x",
  ],
  node: [
    "a",
    "<number>",
    "<key>",
    "*a",
    "*b",
    "&a <node>",
    "&b <node>",
    "<tag> <node>",
    "[<node>, <node>]",
    "{<node>: <node>}",
    "{<< : <node>, <key>: <node>}",
    '"\\U<number>"',
  ],
  tag: words("!!str !!int !!float !!bool !!null !!binary !!map !!seq !!set !!merge !!timestamp !x !"),
});

export const fleet = from({
  start: words("<group> <group>,<start>"),
  group: words("<number>x<model> <number>x<model>-<number> 2x<model>-<number>-mig"),
  model: words("a100 h100 cpu t4 <key>"),
});

export function jsonPatch(dice: Dice, target: unknown): unknown[] {
  const places = placesIn(target);
  const pointer = (): string =>
    dice.pick(places).pointer + (dice.oneIn(4) ? `/${dice.pick([...KEYS, ...number])}` : "");
  const operations = dice.some(4, () => {
    const { holder, key } = dice.pick(places);
    const op = dice.pick(["add", "remove", "replace", "move", "copy", "test"]);
    return { op, path: pointer(), from: dice.oneIn(9) ? "" : pointer(), value: oddValue(dice, holder[key]) };
  });
  if (!dice.oneIn(20)) return operations;
  // Copies and moves can build far more, and far deeper, than the patch itself holds.
  const deepen = [
    { op: "add", path: "/b", value: {} },
    { op: "move", from: "/spec", path: "/b/a" },
    { op: "move", from: "/b", path: "/spec" },
  ];
  return Array.from({ length: dice.pick([30, 2400]) }, () => (operations.length > 2 ? operations : deepen)).flat();
}
