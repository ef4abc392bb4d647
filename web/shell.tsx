/** What surrounds every view: the tabs, the state of the connection, and the fleet in figures. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Summary } from "../src/ui/contract.ts";
import { Empty, figure, type Palette, paletteOf } from "./parts.tsx";
import type { Live } from "./server.ts";

export const TABS = ["Fleet", "Queue", "Quota"] as const;
const THEME = "berth-theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

function switchTheme(): void {
  const current =
    localStorage.getItem(THEME) ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem(THEME, current === "dark" ? "light" : "dark");
  applyTheme();
}

function Figures({ summary: { gpus, jobs } }: { readonly summary: Summary }): VNode {
  const kinds = [
    ["used", "GPUs in use", "Taken, wholly or in part"],
    ["idle", "Idle", "Free for any work"],
    ["reserved", "Reserved", "Free, on nodes where room is being gathered for the head of the queue"],
    ["stranded", "Stranded", "Free, but no waiting work can use them"],
  ] as const;
  const shown = gpus.total > 0 ? kinds : [];
  return (
    <dl class="figures">
      {shown.map(([kind, label, title]) => (
        <div key={kind} title={title}>
          <dt>
            <i class={`swatch ${kind}`} />
            {label}
          </dt>
          <dd>
            {figure(gpus[kind])}
            {kind === "used" && <small> of {figure(gpus.total)}</small>}
          </dd>
        </div>
      ))}
      <div>
        <dt>Jobs running</dt>
        <dd>{figure(jobs.Running + jobs.Starting)}</dd>
      </div>
      <div>
        <dt>Jobs waiting</dt>
        <dd>{figure(jobs.Waiting)}</dd>
      </div>
      {gpus.total > 0 && (
        <div class="capacity" aria-hidden="true">
          {kinds.map(([kind]) => gpus[kind] > 0 && <span key={kind} class={kind} style={{ flexGrow: gpus[kind] }} />)}
        </div>
      )}
    </dl>
  );
}

interface ShellProps<View> {
  readonly tab?: (typeof TABS)[number];
  /** For the browser's tab. By default, the name of this one. */
  readonly title?: string | undefined;
  readonly live: Live<View>;
  readonly children: (view: View, palette: Palette, summary: Summary) => ComponentChildren;
}

export function Shell<View>({
  tab,
  title = tab,
  live: { frame, fault, isSignedOut },
  children,
}: ShellProps<View>): VNode {
  useEffect(() => void (document.title = title ? `${title} · Berth` : "Berth"), [title]);
  const status = isSignedOut ? "Signed out" : fault ? "Disconnected" : frame ? "Live" : "Loading";
  return (
    <>
      <header class="top">
        <a class="brand" href="#/fleet">
          <img src="/icon.svg" alt="" width={20} height={20} />
          Berth
        </a>
        <nav>
          {TABS.map((name, i) => (
            <a
              key={name}
              href={`#/${name.toLowerCase()}`}
              aria-current={name === tab ? "page" : undefined}
              aria-keyshortcuts={`${i + 1}`}
            >
              {name}
            </a>
          ))}
        </nav>
        <span class="cluster">{frame?.summary.cluster}</span>
        <span class={`status ${fault ? "down" : frame ? "up" : ""}`} role="status">
          {status}
        </span>
        <button class="theme" onClick={switchTheme} aria-label="Switch between light and dark" />
      </header>
      <main>
        {isSignedOut ? (
          <Empty title="This page needs a new link" command="berth ui">
            A link works once, within an hour. This prints another:
          </Empty>
        ) : (
          <>
            {fault && (
              <p class="notice bad" role="alert">
                Disconnected: {fault}. Trying again{frame && "; what you see is the last that was known"}.
              </p>
            )}
            {!frame && !fault && <div class="loading">Reading the cluster…</div>}
            {frame?.summary.notices.map((text) => (
              <p key={text} class="notice">
                {text}
              </p>
            ))}
            {frame && tab && <Figures summary={frame.summary} />}
            {frame && children(frame.view, paletteOf(frame.summary.queues), frame.summary)}
          </>
        )}
      </main>
    </>
  );
}
