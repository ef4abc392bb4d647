import { render, type VNode } from "preact";
import { FleetPage } from "./fleet.tsx";
import { JobPage } from "./job.tsx";
import { QueuePage } from "./queue.tsx";
import { QuotaPage } from "./quota.tsx";
import { signIn } from "./server.ts";
import { applyTheme, TABS } from "./shell.tsx";

function pageAt(hash: string): VNode {
  const [, name, id = ""] = hash.split("/");
  if (name === "job") return <JobPage key={id} id={new URLSearchParams(`id=${id}`).get("id") ?? ""} />;
  return name === "queue" ? <QueuePage /> : name === "quota" ? <QuotaPage /> : <FleetPage />;
}

async function show(): Promise<void> {
  await signIn();
  render(pageAt(location.hash), document.body);
  // Each page draws the tabs anew, which would drop the keyboard's place.
  document.querySelector<HTMLElement>("nav [aria-current]")?.focus({ focusVisible: false });
}

function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches("input, select")) return;
  const tab = TABS[Number(event.key) - 1];
  if (tab) location.hash = `#/${tab.toLowerCase()}`;
  if (event.key !== "/") return;
  event.preventDefault();
  document.querySelector<HTMLElement>("input[type=search]")?.focus();
}

applyTheme();
addEventListener("hashchange", () => void show());
addEventListener("keydown", onKey);
await show();
