import { CoreV1Api, KubeConfig, makeInformer, PatchStrategy, setHeaderOptions } from "@kubernetes/client-node";
import { expect, onTestFinished, test } from "vitest";
import { useBerth } from "./clients/support.ts";

const here = useBerth(["--in-memory", "--no-host-node"]);

test("an informer of @kubernetes/client-node follows the objects that its selector picks, and resumes", async () => {
  const config = new KubeConfig();
  config.loadFromFile(here.server.kubeconfigPath);
  const api = config.makeApiClient(CoreV1Api);
  const [namespace, labelSelector] = ["default", "watched=yes"];
  const create = (name, watched = "yes") =>
    api.createNamespacedConfigMap({ namespace, body: { metadata: { name, labels: { watched } } } });
  const patch = (name, body) =>
    api.patchNamespacedConfigMap({ namespace, name, body }, setHeaderOptions("Content-Type", PatchStrategy.MergePatch));
  const list = () => api.listNamespacedConfigMap({ namespace, labelSelector });
  const informer = makeInformer(config, "/api/v1/namespaces/default/configmaps", list, labelSelector);
  const seen: string[] = [];
  for (const verb of ["add", "update", "delete"] as const)
    informer.on(verb, ({ metadata }) => seen.push(`${verb} ${metadata.name}`));
  onTestFinished(() => informer.stop());

  await create("early");
  await informer.start();
  await create("late");
  await create("other", "no");
  await patch("late", { data: { a: "1" } });
  await patch("early", { metadata: { labels: { watched: "no" } } });
  await expect.poll(() => seen, { timeout: 10_000 }).toEqual(["add early", "add late", "update late", "delete early"]);

  await informer.stop();
  await api.deleteNamespacedConfigMap({ namespace, name: "late" });
  await create("missed");
  await informer.start();
  await expect
    .poll(() => informer.list().map(({ metadata }) => metadata.name), { timeout: 10_000 })
    .toEqual(["missed"]);
});
