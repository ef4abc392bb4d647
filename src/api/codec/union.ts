import type { Schema } from "../schema.ts";

/** The member of a built-in union that has the value's JSON type. */
export function unionMemberFor(members: readonly Schema[], value: unknown): Schema | undefined {
  const type = Array.isArray(value) ? "array" : typeof value;
  return members.find((member) => member.type === type);
}
