import type { Invitation } from "../../api/berth/joining.ts";
import { bearerTokenOf } from "../access/authenticate.ts";
import type { KeyPair } from "../access/certificates.ts";
import { admitNode, invite } from "../access/nodes/joining.ts";
import type { ServerContext } from "../extension.ts";
import { parseBody, readBody } from "./body.ts";
import type { Exchange, Reply } from "./exchange.ts";
import { JSON_TYPE } from "./media.ts";

const jsonOf = async ({ clock }: ServerContext, exchange: Exchange): Promise<unknown> =>
  parseBody(await readBody(exchange, clock), JSON_TYPE, undefined);
const created = (body: object): Reply => ({ status: 201, contentType: JSON_TYPE, body: JSON.stringify(body) });

export async function answerInvite(
  context: ServerContext,
  authority: KeyPair,
  exchange: Exchange,
  urls: readonly string[],
): Promise<Reply> {
  return created({ ...(await invite(context, authority, await jsonOf(context, exchange))), urls } satisfies Invitation);
}

/** A join token is good here and nowhere else. */
export async function answerJoin(context: ServerContext, authority: KeyPair, exchange: Exchange): Promise<Reply> {
  return created(
    await admitNode(context, authority, bearerTokenOf(exchange.headers) ?? "", () => jsonOf(context, exchange)),
  );
}
