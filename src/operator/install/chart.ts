import manifest from "../../../package.json" with { type: "json" };
import { stringifyYaml } from "../../api/codec/yaml.ts";
import { MANIFESTS, UNINSTALL_HOOK } from "./manifests.ts";
import { helmTemplateOf } from "./template.ts";
import { schemaOf, SETTINGS } from "./values.ts";

const NOTICE = "Generated from src/operator/install by `npm run generate:chart`.";

/** The text of each file of the Helm chart, by its path. */
export function chartFiles(): Map<string, string> {
  const { name, description, version } = manifest;
  const chart = { apiVersion: "v2", name, description, version, appVersion: version, kubeVersion: ">=1.30.0-0" };
  const values = Object.entries(SETTINGS).map(
    ([key, [about, value]]) => `\n# ${about}\n${stringifyYaml({ [key]: value })}`,
  );
  const templates = Object.entries({ ...MANIFESTS, uninstall: [UNINSTALL_HOOK] });
  return new Map([
    ["Chart.yaml", `# ${NOTICE}\n${stringifyYaml(chart)}`],
    ["values.yaml", `# ${NOTICE}\n${values.join("")}`],
    ["values.schema.json", `${JSON.stringify(schemaOf(), undefined, 2)}\n`],
    ...templates.map(([file, documents]): [string, string] => [
      `templates/${file}.yaml`,
      `{{/* ${NOTICE} */}}\n${helmTemplateOf(documents)}`,
    ]),
  ]);
}
