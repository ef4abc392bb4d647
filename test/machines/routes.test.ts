import { expect, test } from "vitest";
import { pathOfTarget, RoutingTable } from "../../src/controllers/ingress/routes.ts";

const to = (name) => ({ service: { name, port: { number: 80 } } });
const rule = (host, ...paths) => ({
  host,
  http: { paths: paths.map(([pathType, path, name]) => ({ pathType, path, backend: to(name) })) },
});
const made = (year, spec) => ({
  metadata: { namespace: "default", name: `${year}`, creationTimestamp: `${year}-01-01T00:00:00Z` },
  spec,
});
const find = (table, host, target) => table.find(host, pathOfTarget(target))?.backend.service.name;

test.each([
  ["Prefix", "/", ["/", "/a/b"], []],
  ["Exact", "/foo", ["/foo", "/foo?x=/y", "/f%6fo"], ["/foo/", "/bar", "/FOO"]],
  ["Exact", "/foo/", ["/foo/"], ["/foo"]],
  ["Prefix", "/aaa/bbb", ["/aaa/bbb", "/aaa/bbb/", "/aaa/bbb/ccc", "//aaa//bbb"], ["/aaa/bbbxyz", "/aaa"]],
  ["Prefix", "/aaa/bbb/", ["/aaa/bbb", "/aaa/bbb/%ff"], ["/aaa/bb"]],
  ["Prefix", "/é", ["/%C3%A9/x"], ["/e"]],
  ["ImplementationSpecific", "/a", ["/a", "/a/b"], ["/ab"]],
])("%s %s", (pathType, path, matched, others) => {
  const table = new RoutingTable([made(2030, { rules: [rule(undefined, [pathType, path, "web"])] })]);
  expect([...matched, ...others].filter((target) => find(table, "any", target))).toEqual(matched);
});

const table = new RoutingTable([
  made(2033, { defaultBackend: to("last resort") }),
  made(2032, { rules: [rule("a.test", ["Prefix", "/x", "younger"], ["Prefix", "/x/y", "longer"])] }),
  made(2031, { rules: [rule("a.test", ["Prefix", "/x", "prefix"], ["Exact", "/x", "exact"])] }),
  made(2030, { rules: [rule("b.test")], defaultBackend: to("b's own") }),
  made(2030, { rules: [rule("*.test", ["Prefix", "/x", "wild"]), rule(undefined, ["Prefix", "/all", "all"])] }),
]);

test.each([
  ["a.test", "/x", "exact"],
  ["A.Test.:8080", "/x/z", "prefix"],
  ["a.test", "/x/y/z", "longer"],
  ["a.test", "/all", "all"],
  ["b.test", "/q", "b's own"],
  ["c.test", "/x", "wild"],
  ["d.c.test", "/x", "last resort"],
  ["test", "/x", "last resort"],
  ["[::1]:80", "/all", "all"],
  ["constructor", "/x", "last resort"],
])("%s%s goes to %s", (host, target, name) => expect(find(table, host, target)).toBe(name));

test.each(["/a/../b", "/a/%2e%2E/b", "/a/..", "/a/..%2fb", "/a/..;/b", "/a/./b", "*", "http://a.test/"])(
  "%s is no path to route by",
  (target) => expect(pathOfTarget(target)).toBeUndefined(),
);
