import { messageOf } from "../../api/errors.ts";
import { lazy } from "../../api/lazy.ts";
import { interner } from "../../api/memo.ts";

/** The CEL compiler is large, and only a cluster with devices needs it. */
export const loadSelectors = lazy(() => import("../../cel/devices.ts"));
export type Selectors = Awaited<ReturnType<typeof loadSelectors>>;

interface Program<Subject extends unknown[]> {
  matches(...subject: Subject): boolean | Error;
}

/** Compiles each text once. One that another server has accepted and this compiler cannot read fails when it runs. */
export function evaluatorOf<Subject extends unknown[]>(
  compile: (text: string) => Program<Subject>,
): (text: string, ...subject: Subject) => boolean | Error {
  const intern = interner<Program<Subject>>(1024);
  const compileSafely = (text: string): Program<Subject> => {
    try {
      return compile(text);
    } catch (error) {
      return { matches: () => new Error(messageOf(error)) };
    }
  };
  return (text, ...subject) => intern(text, () => compileSafely(text)).matches(...subject);
}
