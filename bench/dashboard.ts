// The dashboard on a full fleet with a long queue: how soon it is usable, how it scrolls, and what it costs the scheduler.
import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Page } from "playwright-core";
import { spawnBerth, startBerth } from "../harness/berth.ts";
import { launchBrowser } from "../harness/browser.ts";
import { jobs, pods } from "../src/api/resources.ts";
import { jobOf } from "../src/cli/demo-load.ts";
import { loadKubeconfig } from "../src/client/kubeconfig.ts";
import { connect } from "../src/client/remote.ts";
import { audit, inParallel, range, round, until } from "./fixtures.ts";

const NODES = 1000;
const WAITING = 20_000;
const BATCH = 400;
const SPELL_MS = 12_000;
/** Longer than the server goes on watching for a page that has closed. */
const FORGOTTEN_MS = 31_000;
const TICK_MS = 10;
const SCROLL_FRAMES = 180;

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const server = await startBerth({ flags: ["--in-memory", "--no-host-node", "--simulate", `${NODES}xa100-8`] });
const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
const browser = await launchBrowser();

/** Of the server's main thread, which the scheduler and the page share. */
function serverCpuMs(): number {
  const fields = readFileSync(`/proc/${server.pid}/task/${server.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** Small pods pass through the scheduler, a batch at a time, while the gangs wait. */
async function spell(label: string): Promise<{ podsPerSecond: number; cpuMsPerPod: number }> {
  const [startedMs, cpuBeforeMs] = [performance.now(), serverCpuMs()];
  const selection = { namespace: "kube-public" };
  const spec = { containers: [{ name: "main", image: "simulated" }] };
  let placed = 0;
  for (; performance.now() - startedMs < SPELL_MS; placed += BATCH) {
    await inParallel(range(BATCH), (i) =>
      cluster.create(pods, { metadata: { ...selection, name: `p-${placed + i}` }, spec }),
    );
    await until(
      async () => (await cluster.list(pods, { ...selection, fieldSelector: "spec.nodeName=" })).items.length === 0,
    );
    await cluster.deleteCollection(pods, selection, { gracePeriodSeconds: 0 });
  }
  const podsPerSecond = round((1000 * placed) / (performance.now() - startedMs));
  const figures = { podsPerSecond, cpuMsPerPod: round((serverCpuMs() - cpuBeforeMs) / placed) };
  console.log(label, JSON.stringify(figures));
  return figures;
}

async function timeUntil(page: Page, selector: string, act: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await act();
  await page.waitForFunction(`!!document.querySelector(${JSON.stringify(selector)})?.offsetHeight`);
  return Math.round(performance.now() - startedMs);
}

async function scrollFrames(page: Page, scroller: string): Promise<{ medianMs: number; p95Ms: number }> {
  const gaps = await page.evaluate<number[]>(`(async () => {
    const gaps = [], box = document.querySelector(${JSON.stringify(scroller)});
    for (let last = await new Promise(requestAnimationFrame); gaps.length < ${SCROLL_FRAMES}; last += gaps.at(-1)) {
      box.scrollTop = (box.scrollTop + 40) % (box.scrollHeight - box.clientHeight);
      gaps.push((await new Promise(requestAnimationFrame)) - last);
    }
    return gaps.sort((a, b) => a - b);
  })()`);
  return { medianMs: round(gaps[SCROLL_FRAMES / 2] ?? NaN), p95Ms: round(gaps[SCROLL_FRAMES * 0.95] ?? NaN) };
}

try {
  await inParallel(range(NODES + WAITING), (i) => cluster.create(jobs, jobOf([`job-${i}`, 1, 8, 7200 + i], "default")));
  await until(async () => (await cluster.list(pods, { fieldSelector: "status.phase=Running" })).items.length === NODES);
  await spell("warm-up");
  const closed = [await spell("closed")];

  const ui = spawnBerth(["ui"], server.env);
  await ui.exited;
  const page = await browser.newPage({ bypassCSP: true, viewport: { width: 1280, height: 720 } });
  const cpuBeforeMs = serverCpuMs();
  const fleetMs = await timeUntil(page, ".tile", () => page.goto(ui.log().trim(), { waitUntil: "commit" }));
  const fleetServerCpuMs = serverCpuMs() - cpuBeforeMs;
  audit((await page.locator(".gpus i").count()) === NODES * 8, "the page does not show every GPU");
  const fleetScroll = await scrollFrames(page, "html");
  const queueMs = await timeUntil(page, ".line a", () => page.keyboard.press("2"));
  audit(/Jobs waiting\s*20,000/.test(await page.locator(".figures").innerText()), "the page does not count every job");
  console.log(
    "page",
    JSON.stringify({
      fleetMs,
      fleetServerCpuMs,
      queueMs,
      fleetScroll,
      queueScroll: await scrollFrames(page, ".lines"),
    }),
  );

  const open = [await spell("open on the queue")];
  await page.keyboard.press("1");
  open.push(await spell("open on the fleet"));
  await page.close();
  await pause(FORGOTTEN_MS);
  closed.push(await spell("closed"));
  const ratioOf = (figure: "podsPerSecond" | "cpuMsPerPod"): number =>
    round(open.reduce((sum, each) => sum + each[figure], 0) / closed.reduce((sum, each) => sum + each[figure], 0));
  console.log(
    `with a page open: ${ratioOf("podsPerSecond")}x the pods a second, ${ratioOf("cpuMsPerPod")}x the CPU for each`,
  );
} finally {
  cluster.close();
  await Promise.all([browser.close(), server.stop()]);
}
