import { authorPolicy, authorPolicyBinding } from "../../api/berth/author-policy.ts";
import { berthCrds } from "../../api/berth/crds.ts";
import { stringifyYaml } from "../../api/codec/yaml.ts";

export function install(): void {
  // The policy goes first, so that no wrapper can be older than it.
  const manifests = [authorPolicy, authorPolicyBinding, ...berthCrds];
  process.stdout.write(manifests.map((manifest) => `---\n${stringifyYaml(manifest)}`).join(""));
}
