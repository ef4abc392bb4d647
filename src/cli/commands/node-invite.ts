import { type Invitation, INVITE_PATH, LONGEST_INVITATION_SECONDS } from "../../api/berth/joining.ts";
import { systemClock } from "../../api/clock.ts";
import { isNotFound } from "../../api/errors.ts";
import { isLoopback } from "../../api/network/address.ts";
import { currentContext } from "../../client/kubeconfig.ts";
import { addressOf } from "../../client/remote/proxy.ts";
import { Requester } from "../../client/remote/requester.ts";
import { Failure } from "../exit-codes.ts";
import { type ClientOptions, withSession } from "../session.ts";
import { printable, say } from "../terminal.ts";

interface InviteOptions extends ClientOptions {
  /** In seconds. */
  readonly ttl?: number;
}

const USUAL_SECONDS = 900;

/** The line alone goes to standard output, so that a script can pass it on. */
export async function inviteNode({ ttl: seconds = USUAL_SECONDS, ...options }: InviteOptions): Promise<void> {
  if (seconds > LONGEST_INVITATION_SECONDS) throw new Failure("usage", "--ttl: a token lasts at most 24h");
  await withSession(options, async ({ config }) => {
    const requester = new Requester(currentContext(config), systemClock, {});
    const { token, caHash, expiresAt, urls } = await requester
      .json<Invitation>({ method: "POST", path: INVITE_PATH, body: { seconds } })
      .catch((error: unknown) => {
        throw isNotFound(error)
          ? new Failure("refused", "machines can join only a server that `berth up` runs")
          : error;
      })
      .finally(() => requester.close());
    const [url = "", ...others] = urls;
    say(`run this on the new machine; it admits one, until ${expiresAt}`);
    console.log(
      printable(`berth node --join ${url.includes("[") ? `'${url}'` : url} --token ${token} --ca-hash ${caHash}`),
    );
    if (others.length > 0) say(`the server also listens at ${others.join(", ")}`);
    if (isLoopback(addressOf(new URL(url)).host))
      say("no other machine can reach this server, which listens on loopback; restart it with --bind-address IP");
  });
}
