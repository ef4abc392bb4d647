import { printable } from "./terminal.ts";

const CELLS = 30;
const CLEAR_LINE = "\r\u001b[K";

/** One line on standard error while `work` runs, if that is a terminal. */
export async function withProgress<T>(
  label: string,
  work: (show: (fraction: number) => void) => Promise<T>,
): Promise<T> {
  const { stderr } = process;
  if (!stderr.isTTY) return work(() => {});
  let shown = -1;
  try {
    return await work((fraction) => {
      const [percent, filled] = [Math.floor(fraction * 100), Math.round(fraction * CELLS)];
      if (percent === shown) return;
      shown = percent;
      const line = `[${"#".repeat(filled).padEnd(CELLS, ".")}] ${`${percent}`.padStart(3)}% ${printable(label)}`;
      stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1));
    });
  } finally {
    stderr.write(CLEAR_LINE);
  }
}
