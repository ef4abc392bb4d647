import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { berth } from "../cli/support.ts";
import { eventually } from "../node/support.ts";
import { kubectlPath, startRealCluster } from "../support/real-cluster.ts";

test("on Kubernetes, operators need the CRDs, take turns through a Lease, and exit on losing it", async () => {
  const real = await startRealCluster();
  onTestFinished(real.stop);
  const target = ["--kubeconfig", real.kubeconfigPath];
  const kubectl = (args, input) => execFileSync(kubectlPath(), [...target, ...args], { input }).toString();
  expect(await berth(["operator", ...target])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("berth install --crds"),
  });
  kubectl(["apply", "-f", "-"], (await berth(["install", "--crds"])).stdout);
  kubectl(["wait", "--for=condition=established", "crd", "--all"]);

  const first = berth(["operator", ...target]);
  await eventually(() => expect(first.seen.stderr).toContain("dispatching"));
  const second = berth(["operator", ...target]);
  await eventually(() => expect(second.seen.stderr).toContain("standing by"));
  expect(second.seen.stderr).not.toContain("dispatching");
  first.child.kill("SIGTERM");
  expect((await first).code).toBe(0);
  await eventually(() => expect(second.seen.stderr).toContain("dispatching"));

  kubectl(["apply", "-f", "examples/gang-job.yaml"]);
  await eventually(async () =>
    expect((await berth(["queue", ...target])).stdout).toMatch(/^train .* Waiting +\w+ +\S/m),
  );

  kubectl(["-n", "kube-system", "patch", "lease", "berth-operator", "-p", '{"spec":{"holderIdentity":"other"}}']);
  expect(await second).toMatchObject({ code: 1, stderr: expect.stringContaining("lost the lease") });
});
