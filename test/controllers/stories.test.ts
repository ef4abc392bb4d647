import { expect, test } from "vitest";
import { stories } from "./stories/index.ts";
import { berthWorld } from "./support/berth.ts";

test.for(stories.map((story) => [story.name, story] as const))("%s", async ([, story]) => {
  const { plane, world } = await berthWorld();
  await story.run(await world.open());
  expect(plane.errors).toEqual([]);
});
