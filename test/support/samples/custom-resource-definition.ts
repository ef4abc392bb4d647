import { customResourceDefinitions } from "../../../src/api/resources.ts";
import { definition, integer, keyedBy, list, object, open, rules, text, version } from "../custom-resources.ts";

const spec = object(
  {
    replicas: { type: "integer", format: "int32", minimum: 0, maximum: 10, default: 1 },
    colour: { type: "string", enum: ["red", "blue"], description: "A colour." },
    code: { type: "string", pattern: "^[a-z]+$", maxLength: 8, nullable: true },
    size: { "x-kubernetes-int-or-string": true, anyOf: [integer, text] },
    ports: list(object({ name: text, port: integer }, { required: ["name"] }), { maxItems: 4, ...keyedBy("name") }),
    labels: { type: "object", additionalProperties: text, "x-kubernetes-map-type": "atomic" },
    template: { ...open, "x-kubernetes-embedded-resource": true },
  },
  rules({ rule: "self.replicas < 5", message: "too many", reason: "FieldValueForbidden", fieldPath: ".replicas" }),
);

export const definitionSample = {
  resource: customResourceDefinitions,
  object: definition(
    [
      version("v1", spec, {
        subresources: {
          status: {},
          scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
        },
        additionalPrinterColumns: [
          { name: "Replicas", type: "integer", format: "int32", priority: 1, jsonPath: ".spec.replicas" },
        ],
        selectableFields: [{ jsonPath: ".spec.colour" }],
      }),
      version("v1beta1", open, { deprecated: true, deprecationWarning: "use v1" }),
    ],
    {
      group: "samples.example.com",
      names: { shortNames: ["sw"], categories: ["samples"] },
      conversion: { strategy: "None" },
    },
  ),
};
