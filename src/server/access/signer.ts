import { messageOf } from "../../api/errors.ts";
import { certificateSigningRequests } from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { CertificateSigningRequest } from "../../api/types/certificates-v1.ts";
import type { Runtime } from "../../client/runtime.ts";
import { WorkQueue } from "../../client/work-queue.ts";
import { type KeyPair, signClientRequest } from "./certificates.ts";
import { CLIENT_SIGNER } from "./users.ts";

const DEFAULT_SECONDS = 365 * 86_400;
const CLIENT_USAGES = ["client auth", "digital signature", "key encipherment"];

/** Issues client certificates for approved signing requests. It lives here because it holds the authority's key. */
export function startClientSigner(runtime: Runtime, authority: KeyPair): void {
  const { cluster, clock, informers } = runtime;
  const requests = informers.of(certificateSigningRequests);
  const queue = new WorkQueue(runtime, {
    name: "signing request",
    async reconcile(key) {
      const request = requests.get(key);
      if (request === undefined || !awaitsSignature(request)) return;
      const outcome = await certify(authority, request).then(
        (certificate) => ({ certificate: btoa(certificate) }),
        (error: unknown) => {
          const failed = {
            type: "Failed",
            status: "True",
            reason: "SignerValidationFailure",
            message: messageOf(error),
            lastUpdateTime: formatTime(clock.nowMs()),
          };
          return { conditions: [...(request.status?.conditions ?? []), failed] };
        },
      );
      await cluster.update(
        certificateSigningRequests,
        { ...request, status: { ...request.status, ...outcome } },
        { subresource: "status" },
      );
    },
  });
  requests.subscribe((request) => request && queue.add(request.metadata.name));
}

function awaitsSignature({ spec, status }: CertificateSigningRequest): boolean {
  const has = (wanted: string): boolean => status?.conditions?.some(({ type }) => type === wanted) ?? false;
  return (
    spec.signerName === CLIENT_SIGNER && !status?.certificate && has("Approved") && !has("Denied") && !has("Failed")
  );
}

async function certify(authority: KeyPair, { spec }: CertificateSigningRequest): Promise<string> {
  const { usages = [], request, expirationSeconds = DEFAULT_SECONDS } = spec;
  if (!usages.includes("client auth")) throw new Error("missing required usage for client certificate: client auth");
  const other = usages.find((usage) => !CLIENT_USAGES.includes(usage));
  if (other) throw new Error(`invalid usage for client certificate: ${other}`);
  return signClientRequest(authority, atob(request), expirationSeconds * 1000);
}
