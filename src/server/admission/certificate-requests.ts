import { forbidden } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { readSigningRequest } from "../../api/kinds/certificates/pem.ts";
import { certificateSigningRequests as resource } from "../../api/resources.ts";
import type { CertificateSigningRequest } from "../../api/types/certificates-v1.ts";
import { CLIENT_SIGNER, MASTERS } from "../access/users.ts";
import type { AdmissionPlugin, Extension } from "../extension.ts";
import type { User } from "../request.ts";

/** A signing request records who made it, and only those with a right to its signer may approve or sign it. */
export const certificateRequests: Extension = ({ authorizer }) => {
  function mayUse(user: User, verb: string, signerName: string): boolean {
    return [signerName, `${signerName.split("/")[0]}/*`].some((name) =>
      authorizer.allows(user, {
        verb,
        group: resource.group,
        resource: "signers",
        subresource: "",
        namespace: "",
        name,
      }),
    );
  }

  const plugin: AdmissionPlugin<CertificateSigningRequest> = {
    resources: [resource],
    assign({ request: { user }, object, old }) {
      if (!object || old) return;
      const { name: username, uid, groups, extra } = user;
      Object.assign(object.spec, { username, uid, groups, extra });
    },
    validate({ request: { user, name, subresource }, object, old }) {
      if (!object) return;
      const { signerName, request } = object.spec;
      if (!old && signerName === CLIENT_SIGNER && readSigningRequest(request).organizations.includes(MASTERS))
        throw forbidden(resource, name, `use of ${CLIENT_SIGNER} signer with ${MASTERS} group is not allowed`);
      const isSigning = subresource === "status" && !jsonEqual(object.status, old?.status);
      const verb = subresource === "approval" ? "approve" : isSigning ? "sign" : undefined;
      if (verb && !mayUse(user, verb, signerName))
        throw forbidden(resource, name, `user not permitted to ${verb} requests with signerName "${signerName}"`);
    },
  };
  return { admission: [plugin] };
};
