import fc from "fast-check";
import { IPPortVar, IPVar, PortRangeVar, RegisterWithTaintsVar, ReservedMemoryVar } from "../../src/flags/index.ts";

const pick = fc.constantFrom;
const joined = (part, separator, maxLength, minLength = 1) =>
  fc.array(part, { minLength, maxLength }).map((parts) => parts.join(separator));
const sequence = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const mostly = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 7 }, odd);
/** Well-formed texts, and the same with one character added or taken away. */
const sometimesDamaged = (texts) =>
  fc.oneof(
    texts,
    fc.tuple(texts, fc.nat(), pick("", "", ..." :.,;=-+[]%/0a".split(""))).map(([text, n, added]) => {
      const at = n % (text.length + 1);
      return text.slice(0, at) + added + text.slice(added ? at : at + 1);
    }),
  );

const v4 = joined(mostly(pick("0", "1", "10", "010", "0001", "255"), pick("256", "1e1")), ".", 4, 4);
const group = mostly(pick("0", "1", "ffff", "FE80", "00001"), pick("10000", "g"));
const v6 = fc.oneof(
  joined(group, ":", 8, 8),
  sequence(joined(group, ":", 5, 0), pick("::"), joined(group, ":", 4, 0)),
  sequence(pick("::", "::ffff:", "1:2:3:4:5:6:"), v4),
);
const port = mostly(pick("0", "80", "080", "90", "30000", "65535"), pick("65536", "", "99999999999999999999"));
const taint = sequence(
  mostly(pick("a", "b", "example.com/gpu", "A_b.c", "x".repeat(63)), pick("Example.com/a", "x".repeat(64), "")),
  mostly(pick("", "=", "=b", "=1.2"), pick("=-b", "=a/b")),
  mostly(pick(":NoSchedule", ":NoExecute", ":PreferNoSchedule"), pick("", ":noschedule")),
  mostly(pick(""), pick("-")),
);
const limit = sequence(
  mostly(pick("memory=", "hugepages-2Mi=", "hugepages-="), pick("cpu=", "Memory=")),
  mostly(pick("1Gi", "1.5Gi", "-1", "0", "1e3", "100m", ".5", "+1k"), pick("1GB", "1K", "Gi", "")),
);
const reservation = sequence(mostly(pick("0:", "1:", "-1:", "+10:"), pick("x:", "1.0:")), joined(limit, ",", 2));

/** A list in `accepts` or `refuses` is the flag given several times. */
export const FLAG_TYPES = [
  {
    Var: IPVar,
    type: "ip",
    real: { program: "kubelet", flag: "--address" },
    accepts: ["1.2.3.4", "::", "010.001.2.3", "::ffff:1.2.3.4", "", ["::1", "1.2.3.4"], ["1.2.3.4", ""], ["", ""]],
    refuses: ["[::1]", "fe80::1%eth0", "1.2.3", "localhost", "10.0.0.0/8", " 1.2.3.4", "1.2.3.4\n", ["", "1.2.3.4"]],
    texts: sometimesDamaged(fc.oneof(v4, v6)),
  },
  {
    Var: IPPortVar,
    type: "ipport",
    real: { program: "kube-proxy", flag: "--metrics-bind-address" },
    accepts: ["1.2.3.4", "1.2.3.4:0", "1.2.3.4:65535", "[::1]:80", "[1.2.3.4]:80", "::1:80", ""],
    refuses: [":80", "[::1]", "localhost:80", "1.2.3.4:", "1.2.3.4:+80", "1.2.3.4:65536", ["", "1.2.3.4"]],
    texts: sometimesDamaged(fc.oneof(v6, sequence(v4, pick(":"), port), sequence(pick("["), v6, pick("]:"), port))),
  },
  {
    Var: PortRangeVar,
    type: "port-range",
    real: { program: "kube-proxy", flag: "--proxy-port-range", version: "1.30.3" },
    accepts: ["80", "80-90", "80+10", "0", "", " 80-90\t", "80++1", "0--0", "\u008580", ["", "80"]],
    refuses: ["90-80", "65535+1", "80 - 90", "80-", "+80", "80-90+1", "80-+90", "80+-0", "\ufeff80"],
    texts: sometimesDamaged(fc.oneof(port, sequence(port, pick("-", "+"), port))),
  },
  {
    Var: RegisterWithTaintsVar,
    type: "[]v1.Taint",
    real: { program: "kubelet", flag: "--register-with-taints" },
    accepts: ["a=b:NoSchedule", "a:NoExecute,a:PreferNoSchedule", "a-", "a=b:NoSchedule-", "", ["", "a:NoExecute"]],
    refuses: ["a", "a=b", "a=b-", "a:Bad", "a:", "a=b=c:NoSchedule", "a:NoSchedule,", "a:NoSchedule,a=b:NoSchedule"],
    texts: sometimesDamaged(joined(taint, ",", 2)),
  },
  {
    Var: ReservedMemoryVar,
    type: "reserved-memory",
    real: { program: "kubelet", flag: "--reserved-memory" },
    accepts: ["0:memory=1Gi", "0:memory=1Gi;1:hugepages-2Mi=4Mi", "0:memory=-1", "0:memory=1,memory=2", ""],
    refuses: ["0:memory=1Gi,1:memory=1Gi", "0:memory=1Gi;", "0:cpu=1", "0:memory=1GB", "0:", ["", "0:memory=1"]],
    texts: sometimesDamaged(joined(reservation, ";", 2)),
  },
];

export function isAccepted(Var, texts) {
  const flag = new Var();
  try {
    for (const text of [texts].flat()) flag.set(text);
    return true;
  } catch (error) {
    if (error.name !== "FlagError") throw error;
    return false;
  }
}
