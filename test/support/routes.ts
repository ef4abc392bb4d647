// Every route of an API server, found by asking it, and which of them answer a caller who has no rights.

/** Resolves to the status of the reply. */
export type Ask = (method: string, path: string, headers?: object) => Promise<number>;

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const UPGRADE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
  "sec-websocket-protocol": "v5.channel.k8s.io",
};
/** Kubernetes has them, whether or not this server does. */
const STREAMS = [
  "pods/exec",
  "pods/attach",
  "pods/log",
  "pods/portforward",
  "pods/proxy",
  "services/proxy",
  "nodes/proxy",
];
const UNLISTED =
  "/ /nowhere /version/ /healthz/ /healthz/ping /livez/ping /readyz/ping /metrics /metrics/slis /debug/pprof /logs /openapi/v3/api/v1 /openid/v1/jwks".split(
    " ",
  );

export const OPEN_TO_ALL = ["GET /healthz", "GET /livez", "GET /readyz", "GET /version", "GET /version/"];
/** With these, a user finds out what the server serves, who they are and what they may do. */
export const OPEN_TO_USERS = [
  ...OPEN_TO_ALL,
  "GET discovery",
  "GET OpenAPI",
  "POST /apis/authentication.k8s.io/v1/selfsubjectreviews",
  "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
  "POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
].sort();

interface Route {
  readonly method: string;
  readonly path: string;
  readonly headers?: object;
}

const withMethods = (path: string, methods = METHODS): Route[] => methods.map((method) => ({ method, path }));

function resourceRoutes(base: string, { name, namespaced }): Route[] {
  const [plural, subresource] = name.split("/");
  const collection = `${base}${namespaced ? "/namespaces/default" : ""}/${plural}`;
  const one = `${collection}/default`;
  if (subresource) return withMethods(`${one}/${subresource}`, ["GET", "POST", "PUT", "PATCH"]);
  const reads = [
    `${base}/${plural}?fieldSelector=metadata.name%3Ddefault`,
    `${collection}?watch=1`,
    `${base}/watch/${plural}`,
  ];
  return [
    ...withMethods(collection, ["GET", "POST", "DELETE"]),
    ...withMethods(one, ["GET", "PUT", "PATCH", "DELETE"]),
    ...reads.map((path) => ({ method: "GET", path })),
  ];
}

/** `read` gets a document as the administrator. */
export async function routesOf(
  read: (path: string) => Promise<any>,
  morePaths: readonly string[] = [],
): Promise<Route[]> {
  const { groups } = await read("/apis");
  const versions = [
    "/api/v1",
    ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => `/apis/${groupVersion}`)),
  ];
  const paths = new Set([...(await read("/")).paths, ...versions, ...UNLISTED, ...morePaths]);
  const routes = [...paths].flatMap((path) => withMethods(path));
  for (const base of versions)
    for (const resource of (await read(base)).resources) routes.push(...resourceRoutes(base, resource));
  for (const name of STREAMS) {
    const [{ path }] = resourceRoutes("/api/v1", { name, namespaced: name !== "nodes/proxy" });
    routes.push(
      ...withMethods(`${path}?command=true&stdout=1`, ["GET", "POST"]).map((route) => ({ ...route, headers: UPGRADE })),
    );
  }
  return routes;
}

function nameOf({ method, path }: Route): string {
  if (/^\/(api(\/[^/]+)?|apis(\/[^/]+){0,2})\/?$/.test(path)) return `${method} discovery`;
  return path.startsWith("/openapi/") ? `${method} OpenAPI` : `${method} ${path}`;
}

/** The routes that answer with anything but a refusal of the caller. */
export async function openAmong(routes: readonly Route[], ask: Ask, refusals: readonly number[]): Promise<string[]> {
  const open = new Set<string>();
  const remaining = routes.values();
  const lane = async () => {
    for (const route of remaining)
      if (!refusals.includes(await ask(route.method, route.path, route.headers))) open.add(nameOf(route));
  };
  await Promise.all(Array.from({ length: 8 }, lane));
  return [...open].sort();
}
