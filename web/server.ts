/** The page's side of the conversation with its server. */
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../src/api/errors.ts";
import { printable } from "../src/api/printable.ts";
import type { Frame } from "../src/ui/contract.ts";
import { escapeTexts } from "./text.ts";

const KEY = "berth-key";
const POLL_MS = 750;
const PATIENCE_MS = 30_000;

class SignedOut extends Error {}

let skewMs = 0;
/** By the server's clock. */
export const nowMs = (): number => Date.now() + skewMs;

export async function ask(path: string, query: Record<string, string>, init?: RequestInit): Promise<Response> {
  const headers = { [KEY]: localStorage.getItem(KEY) ?? "" };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, { headers, ...init });
  if (response.ok) return response;
  throw new (response.status === 401 ? SignedOut : Error)(printable(await response.text()));
}

/** Trades the link in the address bar for a session. A spent link is harmless to one who has a session already. */
export async function signIn(): Promise<void> {
  const token = /^#key=([\w.-]+)$/.exec(location.hash)?.[1];
  if (token === undefined) return;
  history.replaceState(null, "", "/");
  const response = await ask("session", {}, { method: "POST", headers: { [KEY]: token } }).catch(() => undefined);
  if (response) localStorage.setItem(KEY, await response.text());
}

export interface Live<View> {
  /** The latest that came, which stays while the server is away. */
  readonly frame?: Frame<View> | undefined;
  readonly fault?: string;
  readonly isSignedOut?: boolean;
}

/** Keeps one view current, for as long as the page can be seen. */
export function useLive<View>(path: string, query: Record<string, string> = {}): Live<View> {
  const [live, setLive] = useState<Live<View>>({});
  const frame = useRef<Frame<View>>(undefined);
  useEffect(() => {
    const leaving = new AbortController();
    let since = "";
    const poll = async (): Promise<Live<View>> => {
      const signal = AbortSignal.any([leaving.signal, AbortSignal.timeout(PATIENCE_MS)]);
      const response = await ask(path, { ...query, since }, { signal });
      skewMs = Number(response.headers.get("berth-now")) - Date.now();
      if (response.status === 200) {
        const latest: Frame<View> = await response.json();
        escapeTexts(latest);
        frame.current = latest;
      }
      since = response.headers.get("berth-version") ?? "";
      return {};
    };
    const explain = (error: unknown): Live<View> => ({
      fault: error instanceof TypeError ? "the server does not answer" : messageOf(error),
      isSignedOut: error instanceof SignedOut,
    });
    void (async () => {
      while (!leaving.signal.aborted) {
        const outcome = document.hidden && since ? undefined : await poll().catch(explain);
        if (outcome && !leaving.signal.aborted) setLive({ ...outcome, frame: frame.current });
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    })();
    return () => leaving.abort();
  }, [path, JSON.stringify(query)]);
  return live;
}
