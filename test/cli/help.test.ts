import { expect, test } from "vitest";
import { berth, home } from "./support.ts";

test.for([
  { args: "help queeu", code: 2, says: /unknown command 'queeu'\n\(Did you mean queue\?\)/ },
  { args: "help simulate pack", code: 0, says: /Example:\n {2}berth simulate pack / },
  { args: "user --help", code: 0, says: /Example:\n {2}berth user add / },
  { args: "ui -n A_B", code: 2, says: /must be a namespace's name/ },
  { args: "__complete -- help no", code: 0, says: /^node\nnodes\n$/ },
])("berth $args", async ({ args, code, says }) => {
  const result = await berth(args.split(" "), home());
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringMatching(says)]);
});
