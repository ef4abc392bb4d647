/** By code unit, as Kubernetes sorts, whatever the locale. */
export function compareText(a = "", b = ""): number {
  return a < b ? -1 : Number(a > b);
}
