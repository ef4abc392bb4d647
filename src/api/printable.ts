/** Users' text, made safe to show on a terminal or a page. */

/** Control characters, line breaks, and the marks that change the direction of the text around them. */
const UNPRINTABLE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;
const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that cannot move the cursor, change colours, fake a line or reverse what follows. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escapeCharacter);
}
