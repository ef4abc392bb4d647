import { Command } from "commander";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { serveHealthProbe } from "../../src/cli/health-probe.ts";
import { queueOptions, queueSettingsOf, withLongFlags } from "../../src/cli/queue-flags.ts";
import { DEFAULT_QUEUE_SETTINGS } from "../../src/model/queue-settings.ts";
import { freePorts } from "../support/real-cluster.ts";

afterEach(() => vi.unstubAllEnvs());

function parse(line, env = {}) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const program = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  const command = program.command("operator");
  for (const option of queueOptions()) command.addOption(option);
  program.parse(withLongFlags(program, ["operator", ...line.split(" ").filter(Boolean)]), { from: "user" });
  return command.opts();
}

test.each([
  ["", {}, {}],
  ["--quotaEnabled --preemption=true", {}, { quotaEnabled: true, preemption: true }],
  ["-quotaEnabled=1 -dynamicpriority", {}, { quotaEnabled: true, dynamicPriority: true }],
  ["--backofftime 3 --headoflineholdingtime=4", {}, { headOfLineHoldingMs: 4000 }],
  ["--quota-enabled --backoff-time=0 --dynamic-priority=false", {}, { quotaEnabled: true }],
  [
    "",
    { QUOTA_ENABLED: "True", PREEMPTION: "false", HEADOFLINEHOLDINGTIME: "7" },
    { quotaEnabled: true, headOfLineHoldingMs: 7000 },
  ],
  ["--preemption=false", { PREEMPTION: "true", DYNAMICPRIORITY: "", DISPATCHER_MODE: "false" }, {}],
  ["--v 4 -v=2 --logtostderr --secure-port=6443 --quotaURL=x --dispatchResourceReservationTimeout=5", {}, {}],
])("%j with %j", (line, env, settings) => {
  expect(queueSettingsOf(parse(line, env))).toEqual({ ...DEFAULT_QUEUE_SETTINGS, ...settings });
});

test.each([
  ["--headoflineholdingtime=soon", {}, "whole number"],
  ["", { PREEMPTION: "maybe" }, "PREEMPTION"],
  ["--healthProbeListenAddr=8081", {}, "such as :8081"],
])("%j with %j is refused", (line, env, message) => {
  expect(() => queueSettingsOf(parse(line, env))).toThrow(message);
});

test("the health probe answers where it is told to, and says if it cannot", async () => {
  const [port] = await freePorts(1);
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const address = parse(`--healthProbeListenAddr=127.0.0.1:${port}`).healthProbeListenAddr;
  await serveHealthProbe(address, stopping.signal);
  const codes = ["healthz", "readyz", "x"].map(
    async (path) => (await fetch(`http://127.0.0.1:${port}/${path}`)).status,
  );
  expect(await Promise.all(codes)).toEqual([200, 200, 404]);
  await expect(serveHealthProbe(address, stopping.signal)).rejects.toThrow("cannot serve the health probe");
});
