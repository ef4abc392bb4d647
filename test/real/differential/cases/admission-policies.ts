import * as r from "../../../../src/api/resources.ts";
import { DRY, dryRunGives, WARNINGS, withClusterObjects } from "../admission-support.ts";
import { configMap, deployment, UNCHECKED } from "../objects.ts";

const RULE = { operations: ["CREATE", "UPDATE"], apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"] };
const never = (more = {}) => ({ validations: [{ expression: "false", ...more }] });
const failing = { validations: [{ expression: "object.spec.absent == 1" }] };
const limited = {
  paramKind: { apiVersion: "v1", kind: "ConfigMap" },
  validations: [
    { expression: "object.spec.replicas <= int(params.data.most)", messageExpression: "'at most ' + params.data.most" },
  ],
};
const param = (more) => ({ paramRef: { parameterNotFoundAction: "Deny", ...more } });

/** A policy's spec, and its binding's. */
const CASES: [object, object?][] = [
  [{ validations: [{ expression: "object.spec.replicas < 5" }] }],
  [{ validations: [{ expression: "true" }, { expression: " object.spec.replicas < 2 " }, { expression: "false" }] }],
  [never({ message: "no", reason: "Forbidden" })],
  [never({ reason: "RequestEntityTooLarge" })],
  [
    never({
      message: "plain",
      messageExpression: "'named ' + object.metadata.name + ' in ' + namespaceObject.metadata.name",
    }),
  ],
  [never({ message: "plain", messageExpression: "'' + object.absent" })],
  [never({ message: "plain", messageExpression: "'two\\nlines'" })],
  [
    {
      validations: [
        { expression: "false", message: "a" },
        { expression: "false", message: "b" },
      ],
    },
    { validationActions: ["Warn"] },
  ],
  [failing],
  [failing, { validationActions: ["Warn"] }],
  [{ ...failing, failurePolicy: "Ignore" }],
  [{ ...never(), matchConditions: [{ name: "a", expression: "request.name == 'other'" }] }],
  [{ ...never(), matchConditions: [{ name: "a", expression: "object.absent == 1" }] }],
  [{ ...never(), matchConditions: [{ name: "a", expression: "object.absent == 1" }], failurePolicy: "Ignore" }],
  [
    {
      variables: [
        { name: "count", expression: "object.spec.replicas" },
        { name: "unused", expression: "object.absent" },
        { name: "twice", expression: "variables.count * 2" },
      ],
      validations: [{ expression: "variables.twice < 5", messageExpression: "string(variables.twice)" }],
    },
  ],
  [{ variables: [{ name: "bad", expression: "object.absent" }], validations: [{ expression: "variables.bad == 1" }] }],
  [
    {
      ...never(),
      matchConstraints: { resourceRules: [RULE], excludeResourceRules: [{ ...RULE, resourceNames: ["d"] }] },
    },
  ],
  [never(), { matchResources: { resourceRules: [{ ...RULE, resourceNames: ["other"] }] } }],
  [limited, param({ name: "high" })],
  [limited, param({ name: "low" })],
  [limited, param({ selector: { matchLabels: { limit: "yes" } } })],
  [limited, param({ name: "absent" })],
  [limited, param({ name: "absent", parameterNotFoundAction: "Allow" })],
  [{ ...limited, failurePolicy: "Ignore" }, param({ name: "absent" })],
  [limited],
  [{ ...limited, paramKind: { apiVersion: "v1", kind: "Absent" } }, param({ name: "a" })],
  [{ ...limited, paramKind: { apiVersion: "v1", kind: "Node" } }, param({ name: "a", namespace: "a" })],
  [never()],
];

const enforcement = withClusterObjects("admission policies: enforcement", async (api, add) => {
  for (const [name, most] of [
    ["high", "9"],
    ["low", "1"],
  ])
    await api.post(api.path(r.configMaps), configMap(name, { most }, { labels: { limit: "yes" } }), UNCHECKED);
  const labelsOf = (n) => ({ [api.namespace]: `${n}` });
  const objectOf = (n) => deployment("d", { replicas: 3 }, {}, { labels: labelsOf(n) });
  for (const [n, [policy, binding]] of CASES.entries()) {
    const metadata = { name: `${api.namespace}-${n}` };
    const matchConstraints = {
      resourceRules: [RULE],
      ...policy["matchConstraints"],
      objectSelector: { matchLabels: labelsOf(n) },
    };
    await add(r.validatingAdmissionPolicies, { metadata, spec: { ...policy, matchConstraints } });
    await add(r.validatingAdmissionPolicyBindings, {
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"], ...binding },
    });
  }
  await dryRunGives(api, r.deployments, objectOf(CASES.length - 1), ({ code }) => code === 422);
  for (const n of CASES.keys())
    await api.post(api.path(r.deployments) + DRY, objectOf(n), { ...WARNINGS, label: `case ${n}` });
});

const compiling = withClusterObjects("admission policies: expressions that do not compile", async (api) => {
  const variable = (name, expression) => ({ name, expression });
  for (const spec of [
    {
      validations: [
        { expression: "1 +" },
        { expression: "1" },
        { expression: "params.a == 1" },
        { expression: "object.a" },
      ],
    },
    never({ messageExpression: "1" }),
    { ...never(), variables: [variable("a", "variables.b"), variable("b", "1")] },
    { variables: [variable("a", "1")], validations: [{ expression: "variables.a == 'text'" }] },
    { ...never(), matchConditions: [variable("a", "'text'")] },
    { auditAnnotations: [{ key: "a", valueExpression: "1" }] },
  ]) {
    const object = {
      metadata: { name: api.namespace },
      spec: { matchConstraints: { resourceRules: [RULE] }, ...spec },
    };
    await api.post(api.path(r.validatingAdmissionPolicies) + DRY, object, { label: JSON.stringify(spec) });
  }
});

export const scenarios = [enforcement, compiling];
