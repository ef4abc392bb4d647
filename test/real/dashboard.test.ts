import { expect, onTestFinished, test } from "vitest";
import { startBerth } from "../../harness/berth.ts";
import { launchBrowser } from "../../harness/browser.ts";
import { queues } from "../../src/api/berth/queue.ts";
import { jobs, namespaces, priorityClasses, resourceClaimTemplates } from "../../src/api/resources.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { connect } from "../../src/client/remote.ts";
import { berth } from "../cli/support.ts";
import { example, job } from "../ui/support.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

async function site(fleet = "2xa100-8") {
  const [server, browser] = await Promise.all([
    startBerth({ flags: ["--in-memory", "--simulate", fleet] }),
    launchBrowser(),
  ]);
  const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
  onTestFinished(async () => {
    cluster.close();
    await Promise.all([browser.close(), server.stop("SIGTERM")]);
  });
  const faults = [];
  const open = async (link) => {
    const page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(link).origin) || faults.push(request.url()));
    await page.goto(link);
    return page;
  };
  return { server, cluster, faults, open, run: (...args) => berth(args, server) };
}

const sees = (page, text) => page.getByText(text).first().waitFor();
const press = (page, name) => page.getByRole("button", { name }).click();

test("from a link to a fleet, a queue, quota and a job of one's own", async () => {
  const { server, cluster, faults, open, run } = await site();
  const link = (await run("ui")).stdout.trim();
  expect(server.log()).not.toContain("key=");
  const page = await open(link);
  await sees(page, "0 of 16");
  expect(page.url()).not.toContain("key=");
  await sees(await open(link), "This page needs a new link");
  await page.bringToFront();
  await page.keyboard.press("2");
  await sees(page, "The queue is empty");

  await cluster.create(priorityClasses, { metadata: { name: "urgent" }, value: 1234 });
  await cluster.create(queues, {
    metadata: { name: "vision" },
    spec: { guarantee: { "nvidia.com/gpu": 4 }, limit: { [`\u202e${"w".repeat(300)}`]: 1 } },
  });
  await cluster.create(jobs, job("first", { queue: "vision", gpus: 6 }));
  await sees(page, "ends in 59m");
  await cluster.create(jobs, job("gang", { pods: 2, gpus: 8 }));
  await sees(page, "16 GPUs · reservation");

  await page.keyboard.press("3");
  await page.getByRole("row", { name: /^vision \\u202ew+: 0 used, limit 1 6 4 2 / }).waitFor();
  expect(await page.locator(".table").evaluate((table) => table.scrollWidth - table.clientWidth)).toBe(0);
  await page.keyboard.press("1");
  await page.getByRole("button", { name: /6 of 8 GPUs in use, the rest reserved/ }).waitFor();
  await page.getByRole("button", { name: /^a100-0/ }).press("ArrowRight");
  await page.keyboard.press("Enter");
  await page.getByRole("region", { name: "a100-1" }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("region", { name: "a100-1" }).waitFor({ state: "detached" });
  await page.keyboard.press("/");
  await page.keyboard.type("first");
  await page.getByRole("button", { name: /0 of 8 GPUs/ }).waitFor({ state: "detached" });
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "first" }).first().press("Enter");
  await sees(page, /gpu-\d, gpu-\d/);

  await page.keyboard.press("2");
  await page.getByRole("searchbox").fill("gan");
  await page.getByRole("row", { name: /first/ }).waitFor({ state: "detached" });
  await page.getByRole("table").getByRole("link", { name: "gang" }).click();
  await sees(page, "Insufficient nvidia.com/gpu");
  await page.getByRole("combobox", { name: "Priority class" }).selectOption("urgent");
  await press(page, "Set priority");
  await page.getByText("1234", { exact: true }).waitFor();
  await press(page, "Hold");
  await sees(page, "on hold");
  await run("cancel", "first");
  await press(page, "Release");
  await page.getByRole("heading", { name: "gang Running" }).waitFor();
  await press(page, "Cancel job");
  await press(page, "Delete it");
  await sees(page, "This job has gone");

  await run("submit", "--name", "mine", "--", "sh", "-c", `echo '${MARKUP}'; sleep 3; echo later`);
  await page.keyboard.press("2");
  await page.getByRole("table").getByRole("link", { name: "mine" }).click();
  await sees(page, `${MARKUP} later`);
  await page.getByRole("heading", { name: "mine Completed" }).waitFor();
  await page.reload();
  await page.setViewportSize({ width: 360, height: 700 });
  await sees(page, "later");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  expect(faults).toEqual([]);

  await server.stop("SIGTERM");
  await sees(page, "Disconnected: the server does not answer");
});

test("berth ui serves another cluster, scrolls a long queue, and says when that cluster has gone", async () => {
  const { server, cluster, faults, open, run } = await site();
  await Promise.all(Array.from({ length: 300 }, (_, i) => cluster.create(jobs, job(`wait-${i}`, { gpus: 9 }))));
  const ui = run("ui", "--kubeconfig", server.kubeconfigPath);
  await server.until(() => ui.seen.stdout.includes("\n"));
  const page = await open(ui.seen.stdout.trim());
  await page.getByRole("link", { name: "Queue" }).click();
  await page.getByRole("table").press("End");
  await page.locator("[aria-rowindex='301']").waitFor();
  expect(await page.getByRole("row").count()).toBeLessThan(70);
  await server.stop("SIGTERM");
  await sees(page, /^Disconnected: /);
  expect(faults).toEqual([]);
  ui.child.kill("SIGINT");
  expect((await ui).code).toBe(0);
});

test("MIG partitions fill part of their GPU", async () => {
  const { cluster, faults, open, run } = await site("1xa100pcie-8-mig");
  const [template, gang] = example("device-claims.yaml").map((each) => ({
    ...each,
    metadata: { ...each.metadata, namespace: "default" },
  }));
  await cluster.create(resourceClaimTemplates, template);
  await cluster.create(jobs, gang);
  const page = await open((await run("ui")).stdout.trim());
  await page.getByRole("button", { name: /4 of 8 GPUs in use/ }).click();
  await page.getByText("evaluate 2 × 50%").nth(3).waitFor();
  expect(await page.locator(".gpus i[style*='50.00%']").count()).toBe(4);
  expect(faults).toEqual([]);
});

test("the command line holds, watches and lists nodes", async () => {
  const server = await startBerth({ flags: ["--in-memory", "--no-host-node", "--no-ui", "--simulate", "1xa100-8"] });
  const cluster = connect(await loadKubeconfig(server.kubeconfigPath));
  onTestFinished(() => (cluster.close(), server.stop("SIGTERM")));
  const run = (...args) => berth(args, server);
  for (const name of ["first", "second"]) await cluster.create(jobs, job(name, { gpus: 5 }));
  const watch = run("queue", "--watch");
  await server.until(() => /first .* Running/.test(watch.seen.stdout));
  expect(await run("hold", "second", "first")).toMatchObject({
    code: 6,
    stdout: "",
    stderr: expect.stringContaining("only waiting"),
  });
  expect(await run("hold", "second")).toMatchObject({ code: 0, stdout: "job/second held\n" });
  await run("priority", "second", "77");
  await server.until(() => /second .* 77 .* on hold/.test(watch.seen.stdout));
  expect(watch.seen.stdout).not.toContain("\x1b");
  expect((await run("nodes")).stdout).toMatch(/8 GPUs: 5 in use/);
  await cluster.create(namespaces, { metadata: { name: "team" } });
  await cluster.create(jobs, job("theirs", { namespace: "team" }));
  expect(await run("why", "theirs")).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("try -n team job/theirs"),
  });
  expect((await run("cancel", "second", "second")).stdout).toBe("job/second cancelled\n");
  await server.stop("SIGKILL");
  await expect.poll(() => watch.seen.stderr, { timeout: 20_000 }).toContain("trying again");
  expect(watch.child.exitCode).toBeNull();
  expect(await run("queeu")).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean queue?") });
});
