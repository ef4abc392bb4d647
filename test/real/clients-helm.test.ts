import { fileURLToPath } from "node:url";
import { test } from "vitest";
import { useBerth } from "./clients/support.ts";

const { helm, kubectl } = useBerth(["--no-host-node", "--simulate", "2xa100-8"]);
const chart = (name: string) => fileURLToPath(new URL(`clients/charts/${name}`, import.meta.url));

test.concurrent.for([
  { name: "applied", flags: "--wait" },
  { name: "patched", flags: "--wait=legacy --server-side=false" },
])("a release is installed, upgraded, rolled back and removed with $flags", async ({ name, flags }, { expect }) => {
  const how = `-n ${name} --timeout 40s ${flags}`;
  const state = async () => {
    const { items } = await kubectl.json(`-n ${name} get deployments,horizontalpodautoscalers,jobs`);
    const [{ metadata, spec, status }] = items;
    expect(metadata.annotations["namespace-seen"]).toBe(name);
    return {
      kinds: items.map(({ kind }) => kind).join(),
      image: spec.template.spec.containers[0].image,
      ready: status.readyReplicas,
    };
  };
  const first = { kinds: "Deployment,HorizontalPodAutoscaler", image: "web:1", ready: 2 };
  await kubectl(`create namespace ${name}`);
  await helm(`install web ${chart("web")} ${how}`);
  expect(await state()).toEqual(first);
  await helm(`upgrade web ${chart("web")} --set image=web:2,replicas=3,autoscaled=false ${how}`);
  expect(await state()).toEqual({ kinds: "Deployment", image: "web:2", ready: 3 });
  await helm(`rollback web 1 ${how}`);
  expect(await state()).toEqual(first);
  expect((await helm.json(`history web -n ${name}`)).map(({ status }) => status)).toEqual([
    "superseded",
    "superseded",
    "deployed",
  ]);
  await helm(`uninstall web -n ${name} --wait`);
  await expect.poll(() => kubectl(`-n ${name} get all,secrets,rolebindings -o name`), { timeout: 20_000 }).toBe("");
});

test.concurrent("a chart brings its definitions, whose schema then applies", async ({ expect }) => {
  await helm(`install one ${chart("widgets")} -n widgets --create-namespace --wait`);
  expect((await kubectl.json("-n widgets get widget one")).spec).toEqual({ size: 1, colour: "blue" });
  expect(await kubectl("explain widgets.spec.size")).toContain("How many parts it has.");
  const refused = await helm.outcome(`upgrade one ${chart("widgets")} -n widgets --set size=10`);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("spec.size") });
  await helm("uninstall one -n widgets --wait");
  expect(await kubectl("get widgets -A -o name")).toBe("");
});
