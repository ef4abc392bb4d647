import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

/** The examples import the package by name, and here get its source. */
const resolve = {
  alias: [
    { find: /^berth$/, replacement: fileURLToPath(new URL("src/public/index.ts", import.meta.url)) },
    { find: /^berth\/(\w+)$/, replacement: fileURLToPath(new URL("src/public/$1.ts", import.meta.url)) },
  ],
};

const quick = { testTimeout: 30_000, hookTimeout: 30_000, env: { BERTH_CONTAINER_ENGINE: "none" } };
/** They count what is in the heap, so each needs a process of its own. */
const HEAP_TESTS = ["test/controllers/churn.test.ts"];

export default defineConfig({
  test: {
    // Vitest leaves a core idle by default, which on two cores doubles the run.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    projects: [
      {
        resolve,
        test: {
          ...quick,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/real/**", ...HEAP_TESTS],
          // No test leaves module state changed, and loading the server once per worker saves most of the run.
          isolate: false,
        },
      },
      { resolve, test: { ...quick, name: "heap", include: HEAP_TESTS } },
      {
        resolve,
        test: {
          name: "real",
          include: ["test/real/**/*.test.ts"],
          testTimeout: 180_000,
          hookTimeout: 600_000,
          env: { BERTH_CONTAINER_ENGINE: "none" },
        },
      },
    ],
  },
});
