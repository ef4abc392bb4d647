/** Every sample, stored, listed, printed and deleted; and its seeded mutations, sent as dry runs. */
import { builtIn } from "../../../../src/api/facts/index.ts";
import { qualifiedName } from "../../../../src/api/resource.ts";
import { choose, mutate, mutationsOf } from "../mutations.ts";
import { TABLE } from "../objects.ts";
import type { Api, Scenario } from "../scenario.ts";
import { mutationCount, seed } from "../settings.ts";

const DRY = "?dryRun=All";

const files = import.meta.glob("../../../support/samples/*.ts", { eager: true });
const exported: any[] = Object.values(files).flatMap((file) => Object.values(file).flat());
const samples = [...new Set(exported.filter((sample) => sample?.resource && sample.object))];

/** A stored webhook must match nothing, or the servers would call its address. */
function inert(object) {
  const objectSelector = { matchLabels: { "example.com/matches": "nothing" } };
  return object.webhooks
    ? { ...object, webhooks: object.webhooks.map((hook) => ({ ...hook, objectSelector })) }
    : object;
}

async function exercise(api: Api, { resource, object }) {
  const { name } = object.metadata;
  const [collection, path] = [api.path(resource), api.path(resource, name)];
  const all = mutationsOf(builtIn(resource).schema, object);
  const draw = (verb: string, count: number, wanted: (path: unknown[]) => boolean) =>
    choose(
      all.filter((mutation) => wanted(mutation.path)),
      count,
      `${seed} ${name} ${verb}`,
    );
  const latest = async () => (await api.get(path, { unchecked: true })).body;

  for (const mutation of draw("create", mutationCount, ([top]) => top !== "status"))
    await api.post(collection + DRY, mutate(object, mutation), { label: `create with ${mutation.label}` });
  await api.patch("apply", `${path}${DRY}&fieldManager=applier`, object, { label: "create by apply" });

  const created = await api.post(collection, inert(object), { label: "create" });
  if (created.code !== 201) throw new Error(`the sample was refused: ${created.body.message}`);
  try {
    // The real server's own controllers write to these two at once.
    if (/^(CustomResourceDefinition|APIService)$/.test(resource.kind))
      await api.until(path, ({ body }) =>
        body.status?.conditions?.some(
          ({ type, status }) => type === "Available" || (type === "Established" && status === "True"),
        ),
      );
    await api.get(`${path}?includeObject=None`, { accept: TABLE, label: "table" });
    let stored = await latest();
    await api.put(path + DRY, stored, { label: "update with no change" });
    for (const mutation of draw("update", mutationCount, ([top, next]) => top !== "status" && next !== "name"))
      await api.put(path + DRY, mutate(stored, mutation), { label: `update with ${mutation.label}` });

    if (object.status === undefined) return;
    for (const verb of ["first status", "later status"]) {
      const base = { ...stored, status: object.status };
      for (const mutation of draw(verb, mutationCount / 2, ([top]) => top === "status"))
        await api.put(`${path}/status${DRY}`, mutate(base, mutation), { label: `${verb} with ${mutation.label}` });
      await api.put(`${path}/status`, base, { label: verb });
      stored = await latest();
    }
    await api.get(`${path}?includeObject=None`, { accept: TABLE, label: "table with status" });
  } finally {
    await api.delete(path, undefined, { label: "delete" });
    if (!resource.namespaced && resource.kind !== "CustomResourceDefinition")
      await api.patch("merge", path, { metadata: { finalizers: null } }, { unchecked: true });
  }
}

export const scenarioOf = (sample): Scenario => ({
  name: `sample ${qualifiedName(sample.resource)}/${sample.resource.version} ${sample.object.metadata.name}`,
  alone: !sample.resource.namespaced,
  run: (api) => exercise(api, sample),
});

export const scenarios = samples.map(scenarioOf);
