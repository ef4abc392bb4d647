import { badRequest, refuseFaults } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { EXTENSIONS } from "../../api/facts/special-types.ts";
import { FieldPath } from "../../api/field-path.ts";
import { ROLLBACK_TO } from "../../api/kinds/apps/deployment.ts";
import type { KubeObject } from "../../api/object.ts";
import { deployments, deploymentsV1beta1 } from "../../api/resources.ts";
import type { DeploymentRollback } from "../../api/types/extensions-v1beta1.ts";
import { check, nonNegative, required } from "../../api/validation/rules.ts";
import type { Action, ServerContext } from "../extension.ts";

const resource = { group: "extensions", version: "v1beta1", kind: "DeploymentRollback" };

/** Records the request on the Deployment, whose controller carries it out. */
export function rollbackAction({ clusterAs }: ServerContext): Action<DeploymentRollback & KubeObject> {
  return {
    resource: deploymentsV1beta1,
    subresource: "rollback",
    body: { resource, schema: schemaNamed(`${EXTENSIONS}.DeploymentRollback`) },
    async run({ namespace, name, dryRun, fieldManager }, body) {
      const { revision = 0 } = body.rollbackTo;
      const at = FieldPath.root();
      check(required(), body.name, at.child("name"));
      nonNegative(revision, at.child("rollbackTo").child("revision"));
      refuseFaults(resource, body.name, at.faults);
      if (body.name !== name) throw badRequest("name in URL does not match name in DeploymentRollback object");

      const annotations = { ...body.updatedAnnotations, [ROLLBACK_TO]: String(revision) };
      const patch = { type: "merge", body: { metadata: { annotations } } } as const;
      await clusterAs().patch(deployments, { namespace, name }, patch, { dryRun, fieldManager });
      const message = `rollback request for deployment "${name}" succeeded`;
      return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", message, code: 200 };
    },
  };
}
