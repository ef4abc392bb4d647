import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../src/api/clock.ts";
import { pods } from "../../src/api/resources.ts";
import { startHostNode } from "../../src/node/host/index.ts";
import { testCluster } from "../support/cluster.ts";
import { scratch } from "../support/real-cluster.ts";
import { at, podIs } from "./support.ts";

/** Stands in for podman: each container runs until this file is removed. */
const engineScript = (address) => `#!/bin/sh
case $1 in
  info) echo rootless=false ;;
  image | container) echo '[{"Id":"i","State":{"Status":"running","Pid":'$PPID'},"NetworkSettings":{"Networks":{"n":{"IPAddress":"${address}"}}}}]' ;;
  start) while [ -e "$0" ]; do sleep 0.05; done ;;
esac
`;

async function greeter(host, port) {
  const server = createServer((socket) => socket.end(`this is ${host}`));
  await once(server.listen(port, host), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.each([
  ["127.0.0.2", "this is 127.0.0.2"],
  ["", "the pod has no address that the node can reach"],
])("a container is reached where its engine says, %j, whatever its status says", async (address, outcome) => {
  const { dir, remove } = scratch();
  onTestFinished(() => (vi.unstubAllEnvs(), remove()));
  writeFileSync(`${dir}/podman`, engineScript(address), { mode: 0o755 });
  vi.stubEnv("PATH", `${dir}:${process.env.PATH}`);
  const port = await greeter("127.0.0.2", await greeter("127.0.0.3", 0));
  const c = await testCluster({ controllers: "serviceaccount", clock: systemClock });
  const spec = { nodeName: "n", containers: [{ name: "web", image: "web:1" }] };
  const pod = await c.cluster.create(pods, { metadata: at("p"), spec });
  const status = { ...pod.status, podIP: "127.0.0.3", podIPs: [{ ip: "127.0.0.3" }] };
  await c.cluster.update(pods, { ...pod, status }, { subresource: "status" });
  const node = await startHostNode(c.runtime, { dataDir: dir, gpus: [], settings: { name: "n", engine: "podman" } });
  await podIs(c, "p", { phase: "Running" });
  expect(await node.connect(pod.metadata.uid, port).then(text, (error) => error.message)).toBe(outcome);
});
