// The dashboard on a full fleet with a long queue: how soon it is usable, how it scrolls, and what it costs the scheduler.
// Takes the number of rounds. Each is a short spell of load with the page shown and one with it hidden, when it asks for
// nothing. Short spells share the slow swings of the heap and the nodes. The server rests while the page is hidden, so if
// anything they overstate the cost.
import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Page } from "playwright-core";
import { spawnBerth, startBerth } from "../harness/berth.ts";
import { launchBrowser } from "../harness/browser.ts";
import { queues } from "../src/api/berth/queue.ts";
import { jobs, pods } from "../src/api/resources.ts";
import { type Gang, jobOf } from "../src/cli/demo-load.ts";
import { loadKubeconfig } from "../src/client/kubeconfig.ts";
import { connect } from "../src/client/remote.ts";
import { audit, inParallel, range, round, until } from "./fixtures.ts";

const ROUNDS = Number(process.argv[2] ?? 40);
const NODES = 1000;
const WAITING = 20_000;
const QUEUES = ["language", "speech", "vision"];
const BATCH = 400;
const SPELL_MS = 1200;
/** Longer than the server goes on watching for a page that has closed. */
const FORGOTTEN_MS = 5200;
const OPENINGS = 3;
const WARM_UP_MS = 4000;
const SCROLL_FRAMES = 120;

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const server = await startBerth({ flags: ["--in-memory", "--no-host-node", "--simulate", `${NODES}xa100-8`] });
const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
const browser = await launchBrowser();
const context = await browser.newContext({ bypassCSP: true, viewport: { width: 1280, height: 720 } });

/** Of the server's main thread, which the scheduler and the page share. */
const serverCpuMs = (): number => Number.parseInt(readFileSync(`/proc/${server.pid}/schedstat`, "utf8"), 10) / 1e6;

interface Spell {
  readonly podsPerSecond: number;
  readonly cpuMsPerPod: number;
  /** For each reading of the cluster, as the server timed it. */
  readonly readingsMs: readonly number[];
  readonly spanMs: number;
}

type Figure = "podsPerSecond" | "cpuMsPerPod";

let made = 0;
let readingsMs: number[] = [];
context.on("response", (response) => {
  const workMs = Number(response.headers()["server-timing"]?.split("=")[1]);
  if (workMs > 0) readingsMs.push(workMs);
});

/** Small pods pass through the scheduler, a batch at a time, while the gangs wait. */
async function spell(spanMs: number): Promise<Spell> {
  const [startedMs, cpuBeforeMs, first] = [performance.now(), serverCpuMs(), made];
  readingsMs = [];
  const selection = { namespace: "kube-public" };
  const spec = { containers: [{ name: "main", image: "simulated" }] };
  const unplaced = { ...selection, fieldSelector: "spec.nodeName=" };
  while (performance.now() - startedMs < spanMs) {
    await inParallel(range(BATCH), () =>
      cluster.create(pods, { metadata: { ...selection, name: `p-${made++}` }, spec }),
    );
    while ((await cluster.list(pods, unplaced)).items.length > 0) await pause(2);
    await cluster.deleteCollection(pods, selection, { gracePeriodSeconds: 0 });
  }
  const placed = made - first;
  const tookMs = performance.now() - startedMs;
  return {
    readingsMs,
    spanMs: tookMs,
    podsPerSecond: (1000 * placed) / tookMs,
    cpuMsPerPod: (serverCpuMs() - cpuBeforeMs) / placed,
  };
}

/** Until the frame after the one in which it has appeared. */
async function timeUntil(page: Page, selector: string, act: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await act();
  await page.waitForFunction(`!!document.querySelector(${JSON.stringify(selector)})?.offsetHeight`);
  await page.evaluate("new Promise(requestAnimationFrame)");
  return Math.round(performance.now() - startedMs);
}

/** A frame is blank if the middle of the list shows no row. */
function scroll(page: Page, scroller: string, row: string, pixels: number): Promise<object> {
  return page.evaluate(`(async () => {
    const gaps = [], box = document.querySelector(${JSON.stringify(scroller)});
    box.scrollIntoView();
    let blankFrames = 0;
    for (let last = await new Promise(requestAnimationFrame); gaps.length < ${SCROLL_FRAMES}; last += gaps.at(-1)) {
      box.scrollTop = (box.scrollTop + ${pixels}) % (box.scrollHeight - box.clientHeight);
      gaps.push((await new Promise(requestAnimationFrame)) - last);
      if (!document.elementFromPoint(innerWidth / 2, innerHeight * 0.7).closest(${JSON.stringify(row)})) blankFrames++;
    }
    const at = (part) => Math.round(gaps.sort((a, b) => a - b)[Math.floor(part * (gaps.length - 1))]);
    return { medianMs: at(0.5), p95Ms: at(0.95), longestMs: at(1), blankFrames };
  })()`);
}

async function open(): Promise<Page> {
  const ui = spawnBerth(["ui"], server.env);
  await ui.exited;
  const page = await context.newPage();
  const cpuBeforeMs = serverCpuMs();
  const fleetMs = await timeUntil(page, ".tile", () => page.goto(ui.log().trim(), { waitUntil: "commit" }));
  const serverMs = Math.round(serverCpuMs() - cpuBeforeMs);
  audit((await page.locator(".gpus i").count()) === NODES * 8, "the page does not show every GPU");
  const queueMs = await timeUntil(page, ".line a", () => page.keyboard.press("2"));
  audit(/Jobs waiting\s*20,000/.test(await page.locator(".figures").innerText()), "the page does not count every job");
  console.log(`opened: the fleet in ${fleetMs} ms (${serverMs} ms of server CPU), then the queue in ${queueMs} ms`);
  return page;
}

const sumOf = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** Takes the logarithms of ratios, in which noise up and noise down cancel. */
function meanAndError(ratios: readonly number[]): string {
  const mean = sumOf(ratios) / ratios.length;
  const variance = sumOf(ratios.map((ratio) => (ratio - mean) ** 2)) / (ratios.length - 1);
  return `${(100 * Math.expm1(mean)).toFixed(1)}% (standard error ${(100 * Math.sqrt(variance / ratios.length)).toFixed(1)})`;
}

try {
  const submit = (gang: Gang, i: number): Promise<unknown> =>
    cluster.create(jobs, jobOf(gang, QUEUES[i % QUEUES.length] ?? ""));
  for (const name of QUEUES) await cluster.create(queues, { metadata: { name } });
  // Some nodes keep a GPU that no waiting job can use.
  await inParallel(range(NODES), (i) => submit([`first-${i}`, 1, i % 4 ? 8 : 7, 7200 + i], i));
  await until(async () => (await cluster.list(pods, { fieldSelector: "status.phase=Running" })).items.length === NODES);
  await inParallel(range(WAITING), (i) => submit([`job-${i}`, 1 + (i % 4), 2 + (i % 7), 3600 + i], i));
  // Until each has been told why it waits, that work would be in the figures.
  await spell(WARM_UP_MS);
  await until(async () => {
    const cpuBeforeMs = serverCpuMs();
    await pause(1000);
    return serverCpuMs() - cpuBeforeMs < 100;
  });

  for (let opened = 1; opened < OPENINGS; opened++) {
    await (await open()).close();
    await pause(FORGOTTEN_MS);
  }
  const page = await open();
  console.log("scrolling the queue at 2,400 px/s:", JSON.stringify(await scroll(page, ".lines", ".line", 40)));
  console.log("scrolling the queue at 12,000 px/s:", JSON.stringify(await scroll(page, ".lines", ".line", 200)));
  await timeUntil(page, ".tile", () => page.keyboard.press("1"));
  console.log("scrolling the fleet:", JSON.stringify(await scroll(page, "html", ".tiles", 40)));

  const spellWith = async (isHidden: boolean): Promise<Spell> => {
    await page.evaluate(`void Object.defineProperty(document, "hidden", { value: ${isHidden}, configurable: true })`);
    return spell(SPELL_MS);
  };
  await spell(WARM_UP_MS);
  const pairs: { readonly shown: Spell; readonly hidden: Spell }[] = [];
  for (const i of range(ROUNDS)) {
    if (i === ROUNDS >> 1) await timeUntil(page, ".line a", () => page.keyboard.press("2"));
    pairs.push({ hidden: await spellWith(true), shown: await spellWith(false) });
  }
  for (const side of ["hidden", "shown"] as const) {
    const meanOf = (figure: Figure): number => sumOf(pairs.map((pair) => pair[side][figure])) / ROUNDS;
    console.log(
      `${side}: ${Math.round(meanOf("podsPerSecond"))} pods/s, ${Math.round(1000 * meanOf("cpuMsPerPod"))} µs of server CPU each`,
    );
  }
  const changeIn = (figure: Figure): string =>
    meanAndError(pairs.map(({ shown, hidden }) => Math.log(shown[figure] / hidden[figure])));
  console.log(
    `with a page open: pods a second ${changeIn("podsPerSecond")}, server CPU for each ${changeIn("cpuMsPerPod")}`,
  );
  const readings = pairs.flatMap(({ shown }) => shown.readingsMs);
  const [workMs, openMs] = [sumOf(readings), sumOf(pairs.map(({ shown }) => shown.spanMs))];
  console.log(
    `timed by the server: ${round((100 * workMs) / openMs)}% of its time, in a reading of ${round(workMs / readings.length)} ms every ${round(openMs / readings.length / 1000)} s`,
  );
} finally {
  cluster.close();
  await Promise.all([browser.close(), server.stop()]);
}
