import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../src/api/errors.ts";
import type { PodLine } from "../src/ui/contract.ts";
import { Card } from "./parts.tsx";
import { ask } from "./server.ts";
import { plainLog } from "./text.ts";

const MOST_CHARACTERS = 200_000;
const RETRY_MS = 3000;

async function follow(query: Record<string, string>, signal: AbortSignal, show: (text: string) => void): Promise<void> {
  const reader = (await ask("log", query, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let chunk = await reader?.read(); chunk?.done === false; chunk = await reader?.read())
    show((text = (text + chunk.value).slice(-MOST_CHARACTERS)));
}

export function Log({ namespace, pods }: { readonly namespace: string; readonly pods: readonly PodLine[] }): VNode {
  const sources = pods.flatMap((pod) =>
    pod.containers.map((container) => ({ pod, container, id: `${pod.name}/${container}` })),
  );
  const [chosenId, choose] = useState<string>();
  const source = sources.find(({ id }) => id === chosenId) ?? sources[0];
  const [text, setText] = useState("");
  const [fault, setFault] = useState("");
  const [attempt, setAttempt] = useState(0);
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useEffect(() => setText(""), [source?.id]);
  useEffect(() => {
    const leaving = new AbortController();
    const show = (latest: string): void => {
      setText(latest);
      setFault("");
    };
    if (source)
      follow({ namespace, pod: source.pod.name, container: source.container }, leaving.signal, show).then(
        () => setFault(""),
        (error: unknown) => {
          if (leaving.signal.aborted) return;
          setFault(messageOf(error));
          setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
        },
      );
    return () => leaving.abort();
  }, [source?.id, source?.pod.phase, source?.pod.restarts, attempt]);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);
  const shown = useMemo(() => plainLog(text), [text]);
  const picker = sources.length > 1 && (
    <select aria-label="Whose log" value={source?.id} onChange={(e) => choose(e.currentTarget.value)}>
      {sources.map(({ id, pod }) => (
        <option key={id} value={id}>
          {pod.containers.length > 1 ? id : pod.name}
        </option>
      ))}
    </select>
  );
  return (
    <Card title="Log" aside={picker}>
      {fault && <p class="notice">{fault}</p>}
      <pre
        class="log"
        ref={box}
        tabIndex={0}
        onScroll={({ currentTarget: pre }) =>
          (isAtEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24)
        }
      >
        {text ? shown : <span class="soft">No output yet.</span>}
      </pre>
    </Card>
  );
}
