import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { berthBin } from "../../harness/berth.ts";
import { scratch } from "../../harness/process.ts";
import { audit, range, round } from "../fixtures.ts";
import { run } from "./run.ts";

const OLD = "extensions/v1beta1";
const FILES_PER_FOLDER = 20;

const workload = (kind: string, name: string): string => `# Owned by the team of ${name}.
apiVersion: ${OLD}
kind: ${kind}
metadata:
  name: ${name}
  namespace: shop
spec:
  template:
    metadata:
      labels:
        app: ${name} # The Service selects this.
        tier: backend
    spec:
      containers:
        - name: main
          image: "example.com/${name}:1.4"
          args: [--port, "8080"]
          ports:
            - containerPort: 8080
          env:
${range(6)
  .map((i) => `            - name: SETTING_${i}\n              value: value-${i}\n`)
  .join("")}          resources:
            requests: { cpu: 100m, memory: 128Mi }
          readinessProbe:
            httpGet:
              path: /ready
              port: 8080
`;

const service = (name: string): string => `apiVersion: v1
kind: Service
metadata:
  name: ${name}
spec:
  selector:
    app: ${name}
  ports:
    - port: 80
      targetPort: 8080
`;

const ingress = (name: string): string => `apiVersion: ${OLD}
kind: Ingress
metadata:
  name: ${name}
spec:
  rules:
    - host: ${name}.example.com
      http:
        paths:
          - path: /
            backend:
              serviceName: ${name}
              servicePort: 80
`;

/** Three in four need converting. */
export function manifestOf(i: number): string {
  const name = `app-${i}`;
  if (i % 4 === 0) return `${workload("Deployment", name)}---\n${service(name)}`;
  return i % 4 === 1 ? workload("DaemonSet", name) : i % 4 === 2 ? ingress(name) : service(name);
}

export async function timeConvert(count: number): Promise<void> {
  const { dir, remove } = scratch();
  const files = range(count).map((i) => ({
    path: join(dir, `${Math.floor(i / FILES_PER_FOLDER)}`, `${i}.yaml`),
    text: manifestOf(i),
  }));
  for (const { path, text } of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const time = async (title: string, flags: readonly string[], exitCode = 0): Promise<string> => {
    const { ms, output } = await run(process.execPath, [berthBin, "convert", ...flags, dir], { exitCode });
    console.log(`${title}: ${round(ms / 1000)} s for ${count} files`);
    return output;
  };
  const old = files.filter(({ text }) => text.includes(OLD)).length;
  const comments = (text: string): number => text.split("# ").length - 1;
  const found = (await time("convert --check", ["--check"], 1)).split("is no longer served").length - 1;
  audit(found === old, `--check found ${found} of ${old} old objects`);
  const printed = await time("convert", []);
  audit(!printed.includes(`apiVersion: ${OLD}`), "an old version was printed");
  audit(comments(printed) === comments(files.map(({ text }) => text).join("")), "comments were not all printed");
  await time("convert --write", ["--write"]);
  for (const { path, text } of files) {
    const written = readFileSync(path, "utf8");
    audit(
      !written.includes(OLD) && comments(written) === comments(text),
      `${path} was not converted with its comments`,
    );
  }
  await time("convert --check, with nothing to change", ["--check"]);
  remove();
}
