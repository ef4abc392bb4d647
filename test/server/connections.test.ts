import { once } from "node:events";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../src/server/http/listen.ts";
import { testCluster } from "../support/cluster.ts";

const MOST = 4;

/** Each reply stays open until the test ends it. */
async function stage() {
  const { credentials } = await testCluster({ controllers: "" });
  const replies = [];
  const listener = await listen({ port: 0, credentials, onConnection() {}, mostConnections: MOST }, (exchange) => {
    exchange.sendHead(200, {}, true);
    replies.push(exchange.output);
  });
  onTestFinished(() => listener.close());
  const options = { ca: credentials.authority.cert };
  const ask = {
    async "HTTP/2"() {
      const session = http2.connect(listener.url, options).on("error", () => {});
      const stream = session.request().resume();
      const cut = once(stream, "close").then(() => Promise.reject(new Error("closed")));
      await Promise.race([once(stream, "response"), cut]);
      return stream;
    },
    async "HTTP/1.1"() {
      const request = https.get(listener.url, { ...options, agent: new https.Agent({ keepAlive: true }) });
      const [response] = await once(request, "response");
      return response.on("error", () => {}).resume();
    },
  };
  return { port: listener.port, replies, ask };
}

test.each(["HTTP/2", "HTTP/1.1"])("at the limit, only idle connections make way for one of %s", async (protocol) => {
  const { port, replies, ask } = await stage();
  const busy = [await ask[protocol]()];
  const silent = Array.from({ length: 3 * MOST }, () => net.connect(port, "127.0.0.1").on("error", () => {}));
  const closed = silent.map((socket) => new Promise((resolve) => socket.resume().on("close", resolve)));
  while (busy.length < MOST) busy.push(await ask[protocol]());
  await Promise.all(closed);

  await expect(ask[protocol]()).rejects.toThrow(/closed|ECONNRESET|disconnected|EPIPE|cancel/);
  expect(replies.map(({ destroyed }) => destroyed)).toEqual(busy.map(() => false));

  await Promise.all([once(replies[0].end(), "close"), once(busy[0], "end")]);
  await ask[protocol]();
  expect(replies.slice(1).map(({ destroyed }) => destroyed)).toEqual(busy.map(() => false));
});
