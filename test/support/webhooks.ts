import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { loopbackCertificate } from "../../harness/certificate.ts";

export const patchOf = (...operations) => ({ patchType: "JSONPatch", patch: btoa(JSON.stringify(operations)) });

/** Serves webhooks on loopback. Each answer is a function of the request, named by the path; nothing means no reply. */
export async function serveWebhooks(answers: Record<string, (request) => object | undefined>) {
  const keyPair = await loopbackCertificate();
  const calls: { name: string; request: any }[] = [];
  const server = createServer(keyPair, (incoming, reply) => {
    void json(incoming).then(({ apiVersion, kind, request }: any) => {
      const name = incoming.url.slice(1).split("?")[0];
      calls.push({ name, request });
      const answer = answers[name](request);
      if (!answer) return;
      const response = { uid: request.uid, allowed: true, ...answer };
      reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${(server.address() as any).port}`;
  return {
    calls,
    close: () => server.close().closeAllConnections(),
    hook: (name: string, rule: object, more = {}) => ({
      name: `${name}.example.com`,
      clientConfig: { url: `${url}/${name}`, caBundle: btoa(keyPair.cert) },
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      rules: [{ operations: ["*"], apiGroups: [""], apiVersions: ["v1"], ...rule }],
      ...more,
    }),
  };
}
