import { badRequest, conflict, notFound, refuseFaults } from "../../api/errors.ts";
import { schemaNamed } from "../../api/facts/index.ts";
import { FieldPath } from "../../api/field-path.ts";
import type { Stored } from "../../api/object.ts";
import type { Resource } from "../../api/resource.ts";
import { nodes, pods, secrets, serviceAccounts } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { BoundObjectReference, TokenRequest } from "../../api/types/authentication-v1.ts";
import type { Pod, ServiceAccount } from "../../api/types/core-v1.ts";
import type { Action, Extension, LatestState } from "../extension.ts";
import { API_AUDIENCE, referenceTo, type Bound } from "./tokens.ts";

const TYPE = { group: "authentication.k8s.io", version: "v1", kind: "TokenRequest" };
const BINDABLE: readonly Resource[] = [pods, secrets, nodes];
const DEFAULT_SECONDS = 3600;

/** `serviceaccounts/token`. */
export const tokenRequests: Extension = ({ state, clock, tokens }) => {
  const action: Action<TokenRequest> = {
    resource: serviceAccounts,
    subresource: "token",
    body: {
      resource: TYPE,
      get schema() {
        return schemaNamed("io.k8s.api.authentication.v1.TokenRequest");
      },
    },
    async run({ namespace, name, dryRun }, body): Promise<TokenRequest> {
      const account = state.get(serviceAccounts, { namespace, name });
      if (account === undefined) throw notFound(serviceAccounts, name);
      const { audiences, expirationSeconds = DEFAULT_SECONDS, boundObjectRef } = body.spec;
      const at = FieldPath.root();
      if (body.metadata.name && body.metadata.name !== name)
        at.child("metadata")
          .child("name")
          .invalid(body.metadata.name, "must match the service account name if specified");
      const atSeconds = at.child("spec").child("expirationSeconds");
      if (expirationSeconds < 600)
        atSeconds.invalid(expirationSeconds, "may not specify a duration less than 10 minutes");
      if (expirationSeconds > 2 ** 32)
        atSeconds.invalid(expirationSeconds, "may not specify a duration larger than 2^32 seconds");
      refuseFaults(TYPE, body.metadata.name ?? "", at.faults);

      const spec = { ...body.spec, audiences: audiences?.length ? audiences : [API_AUDIENCE], expirationSeconds };
      const expiresAtMs = clock.nowMs() + expirationSeconds * 1000;
      const token = await tokens.sign(
        account,
        spec.audiences,
        boundObjectRef ? boundTo(state, account, boundObjectRef) : {},
        expiresAtMs,
      );
      const metadata = { name, namespace, uid: account.metadata.uid, creationTimestamp: formatTime(clock.nowMs()) };
      return {
        ...body,
        metadata,
        spec,
        status: { token: dryRun ? "" : token, expirationTimestamp: formatTime(expiresAtMs) },
      };
    },
  };
  return { actions: [action] };
};

function boundTo(
  state: LatestState,
  { metadata: account }: Stored<ServiceAccount>,
  { apiVersion, kind, name = "", uid }: BoundObjectReference,
): Bound {
  const resource = BINDABLE.find((candidate) => candidate.kind === kind && (apiVersion || "v1") === "v1");
  if (resource === undefined)
    throw badRequest(`cannot bind token to object of type ${apiVersion ?? ""}, Kind=${kind ?? ""}`);
  const object = state.get(resource, { namespace: resource.namespaced ? account.namespace : undefined, name });
  if (object === undefined) throw notFound(resource, name);
  if (uid && uid !== object.metadata.uid) {
    throw conflict(
      { group: "", plural: resource.kind },
      name,
      `the UID in the bound object reference (${uid}) does not match the UID in record`,
    );
  }
  if (resource !== pods) return resource === nodes ? { node: referenceTo(object) } : { secret: referenceTo(object) };
  const { serviceAccountName, nodeName } = (object as Stored<Pod>).spec;
  if (serviceAccountName !== account.name) {
    throw badRequest(
      `cannot bind token for serviceaccount "${account.name}" to pod running with different serviceaccount name.`,
    );
  }
  return {
    pod: referenceTo(object),
    node: nodeName ? { name: nodeName, uid: state.get(nodes, { name: nodeName })?.metadata.uid ?? "" } : undefined,
  };
}
