import { berthCrds } from "../../api/berth/crds.ts";
import { stringifyYaml } from "../../api/codec/yaml.ts";

export function install(): void {
  process.stdout.write(berthCrds.map((crd) => `---\n${stringifyYaml(crd)}`).join(""));
}
