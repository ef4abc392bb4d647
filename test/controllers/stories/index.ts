import { deploymentStories } from "./deployment.ts";
import { housekeepingStories } from "./housekeeping.ts";
import { jobStories } from "./job.ts";
import { nodeStories } from "./nodes.ts";
import { serviceStories } from "./services.ts";
import { setStories } from "./sets.ts";
import { volumeStories } from "./volumes.ts";

export const stories = [
  ...jobStories,
  ...deploymentStories,
  ...setStories,
  ...serviceStories,
  ...housekeepingStories,
  ...nodeStories,
  ...volumeStories,
];
