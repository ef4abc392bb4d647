import fc from "fast-check";
import { expect, test } from "vitest";
import { appWrappers } from "../../src/api/berth/index.ts";
import { internalError } from "../../src/api/errors.ts";
import { jobs, pods } from "../../src/api/resources.ts";
import { gangPod, job, jobItem, range, wrapper } from "./manifests.ts";
import { stage } from "./stage.ts";

const FATES = [...Array(10).fill("fine"), "refused", "reply lost", "reply lost", "killed before", "killed after"];
const work = fc.record({
  kind: fc.constantFrom("job", "wrapper", "gang"),
  size: fc.integer({ min: 1, max: 3 }),
  gpus: fc.constantFrom(2, 4, 8),
});
const stories = fc.sample(
  fc.record({
    work: fc.array(work, { minLength: 8, maxLength: 8 }),
    fates: fc.array(fc.constantFrom(...FATES), { minLength: 60, maxLength: 60 }),
    lags: fc.array(fc.constantFrom(pods, jobs, appWrappers, undefined), { minLength: 30, maxLength: 30 }),
  }),
  { seed: 2027, numRuns: Number(process.env.PROPERTY_RUNS ?? 6) },
);

function submit(s, { kind, size, gpus }, name) {
  if (kind === "job") return s.create(jobs, job(name, size, gpus, { runFor: "20s" }));
  if (kind === "wrapper") return s.create(appWrappers, wrapper(name, [jobItem(name, size, gpus, { runFor: "20s" })]));
  const members = range(size).map((i) => gangPod(name, i, size, gpus));
  for (const { metadata } of members) metadata.annotations["berth.dev/run-for"] = "20s";
  return s.create(pods, ...members);
}

test.each(stories)("through crashes, lost replies and lag, each gang runs whole and once: story %#", async (story) => {
  const s = await stage(3);
  const fates = [...story.fates];
  let isDead = false;
  s.intercept = async (_, send) => {
    const fate = fates.pop() ?? "fine";
    if (fate === "fine") return send();
    isDead ||= fate.startsWith("killed");
    if (isDead) s.kill();
    if (fate === "reply lost" || fate === "killed after") await send();
    throw internalError("injected");
  };
  const heal = async () => {
    await s.advance(1500);
    while (isDead) {
      isDead = false;
      await s.start();
      await s.advance(1500);
    }
  };
  const podsOf = async (i) =>
    (await s.cluster.list(pods)).items.filter(({ metadata }) => metadata.name.startsWith(`w${i}-`));

  for (const [round, resource] of story.lags.entries()) {
    const catchUp = s.lag(resource);
    if (round < story.work.length) await submit(s, story.work[round], `w${round}`);
    await s.advance(8000);
    await catchUp();
    await heal();
    for (const [i, { size }] of story.work.entries())
      expect([0, size], `w${i} in round ${round}`).toContain(
        (await podsOf(i)).filter(({ spec }) => spec.nodeName).length,
      );
  }
  for (const [i, { kind, size }] of story.work.entries()) {
    expect((await podsOf(i)).map(({ status }) => status.phase)).toEqual(Array(size).fill("Succeeded"));
    if (kind === "wrapper") expect((await s.status(`w${i}`)).state).toBe("Completed");
  }
});
