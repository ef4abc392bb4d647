import { queueCrd } from "../api/berth/queue-crd.ts";
import { queueFaultsOf } from "../api/berth/queue-faults.ts";
import { type Queue, queues } from "../api/berth/queue.ts";
import { decodeObject } from "../api/codec/decode.ts";
import { parseYamlDocuments } from "../api/codec/yaml.ts";
import { FieldPath } from "../api/field-path.ts";
import { isJsonObject } from "../api/json.ts";
import { kindsOf } from "../server/custom-resources/kinds.ts";
import { loadRules } from "../server/custom-resources/rules/loader.ts";

/** The Queues among a file's documents and lists, held to the rules that a server applies. */
export async function readQueueManifests(text: string): Promise<Queue[]> {
  const objects = parseYamlDocuments(text)
    .flatMap((document) => (isJsonObject(document) && Array.isArray(document.items) ? document.items : [document]))
    .filter((object) => isJsonObject(object) && object.kind === queues.kind);
  await loadRules();
  const [kind] = kindsOf(queueCrd);
  if (kind === undefined || objects.length === 0) throw new Error("it holds no object of kind Queue");
  return objects.map((object, index) => {
    const [at, unknownFields] = [FieldPath.root(), new Array<string>()];
    const queue = decodeObject(kind.schema, object, { unknownFields });
    if (!queue.metadata?.name) throw new Error(`Queue number ${index + 1} has no metadata.name`);
    kind.validate?.(queue, at, undefined);
    const plain = queueFaultsOf(queue);
    const faults = [
      ...unknownFields.map((field) => `unknown field ${field}`),
      ...(plain.length > 0 ? plain : at.faults).map(({ field, message }) => `${field}: ${message}`),
    ];
    if (faults.length > 0) throw new Error(`Queue ${queue.metadata.name}: ${faults.join("; ")}`);
    // A budget's periods then count from the first submission.
    return { ...queue, metadata: { name: queue.metadata.name } };
  });
}
