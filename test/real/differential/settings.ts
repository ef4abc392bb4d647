/** What the environment may change. `docs/differences.md` says how to use each. */
const { DIFF_ONLY, DIFF_SEED, DIFF_MUTATIONS, DIFF_REAL_KUBECONFIG } = process.env;

export const only = new RegExp(DIFF_ONLY ?? "", "i");
export const seed = DIFF_SEED ?? "1";
/** For each sample and each of create, update and status update. */
export const mutationCount = DIFF_MUTATIONS === "all" ? Infinity : Number(DIFF_MUTATIONS ?? 16);
export const realKubeconfig = DIFF_REAL_KUBECONFIG;
export const isWholeDefaultRun = [DIFF_ONLY, DIFF_SEED, DIFF_MUTATIONS].every((setting) => setting === undefined);

/** For the scenarios that draw from fast-check. */
export const numericSeed = Number(seed);
export const randomRuns = Math.min(mutationCount, 200) * 5;
