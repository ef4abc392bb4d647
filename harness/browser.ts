import { type Browser, chromium } from "playwright-core";

/** Debian's Chromium, or the program that $CHROMIUM names. */
export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
}
