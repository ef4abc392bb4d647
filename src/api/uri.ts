/** The parts of a URI as written. WHATWG's `URL` will not serve: it repairs, normalises and drops default ports. */
export interface Uri {
  readonly scheme: string;
  readonly userInfo: string | undefined;
  /** With the port, and the brackets of an IPv6 address. */
  readonly host: string;
  readonly hostname: string;
  readonly port: string;
  readonly path: string;
  readonly query: string;
  readonly fragment: string;
}

const PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;
const HOST = /^(?:\[([^\]]*)\]|((?:[\w.~!$&'()*+,;=:<>"\u0080-\uffff-]|%[89a-f][\da-f]|%25)*?))(?::(\d*))?$/i;
const USER_INFO = /^[\w.:~!$&'()*+,;=%@-]*$/;
const BAD_ESCAPE = /%(?![\da-f]{2})/i;

/** Reads an absolute URI or an absolute path. Undefined if the text is neither. */
export function parseRequestUri(text: string): Uri | undefined {
  const [, scheme = "", authority = "", path = "", query = "", fragment = ""] = PARTS.exec(text) ?? [];
  const isRooted = path.startsWith("/");
  if ((scheme === "" && !text.startsWith("/") && text !== "*") || /[^ -~\u0080-\uffff]/.test(text)) return undefined;
  const atSign = authority.lastIndexOf("@");
  const userInfo = atSign < 0 ? undefined : authority.slice(0, atSign);
  const host = authority.slice(atSign + 1);
  const [whole, address, name = "", port = ""] = HOST.exec(host) ?? [];
  if (whole === undefined || (port === "" && name.includes(":")) || !USER_INFO.test(userInfo ?? "")) return undefined;
  if (BAD_ESCAPE.test(isRooted ? authority + path : authority)) return undefined;
  const hostname = address ?? name;
  return { scheme: scheme.toLowerCase(), userInfo, host, hostname, port, path: isRooted ? path : "", query, fragment };
}
