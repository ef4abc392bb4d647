import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { expect, test } from "vitest";
import { parseYamlDocuments } from "../../src/api/codec/yaml.ts";
import { berth, home } from "./support.ts";

const policy = (apiVersion: string) =>
  `# naïve\napiVersion: ${apiVersion}\nkind: NetworkPolicy\nmetadata: {name: a}\nspec: {policyTypes: [Ingress]}\n`;
const [OLD, NEW] = [policy("extensions/v1beta1"), policy("networking.k8s.io/v1")];

function folder(files: Record<string, string | Uint8Array>) {
  const place = home();
  mkdirSync(`${place.dir}/sub`);
  for (const [name, content] of Object.entries(files)) writeFileSync(`${place.dir}/${name}`, content);
  return { ...place, read: (name: string) => readFileSync(`${place.dir}/${name}`) };
}

test("converts standard input", async () => {
  const run = berth(["convert"]);
  run.child.stdin.end(`\uFEFF${OLD}`);
  expect(await run).toEqual({ code: 0, stdout: NEW, stderr: "" });
});

test("prints a folder's manifests as one stream", async () => {
  const json = JSON.stringify(parseYamlDocuments(OLD)[0]);
  const place = folder({
    "a.json": json + json,
    "package.json": "{}",
    "sub/b.YML": OLD.trimEnd(),
    "c.txt": OLD,
    ".d.yaml": OLD,
  });
  const { stdout } = await berth(["convert", "."], place);
  expect(parseYamlDocuments(stdout)).toEqual(Array(3).fill(parseYamlDocuments(NEW)[0]));
});

test("--check fails until --write has run, which keeps modes, encodings and links", async () => {
  const windows = (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const place = folder({ "a.yaml": windows(OLD), "target.txt": `\uFEFF${OLD}`, "current.yaml": NEW });
  chmodSync(`${place.dir}/a.yaml`, 0o640);
  symlinkSync("../target.txt", `${place.dir}/sub/link.yaml`);
  symlinkSync("..", `${place.dir}/sub/loop`);
  const { ino } = statSync(`${place.dir}/current.yaml`);
  expect(await berth(["convert", "--check", "."], place)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("a.yaml:2: NetworkPolicy a: extensions/v1beta1 is no longer served"),
  });
  expect(await berth(["convert", "--write", "."], place)).toMatchObject({
    code: 0,
    stderr: "berth: converted 2 of 3 files\n",
  });
  expect([place.read("a.yaml"), place.read("target.txt").toString()]).toEqual([windows(NEW), `\uFEFF${NEW}`]);
  expect(statSync(`${place.dir}/a.yaml`).mode & 0o777).toBe(0o640);
  expect(lstatSync(`${place.dir}/sub/link.yaml`).isSymbolicLink()).toBe(true);
  expect(statSync(`${place.dir}/current.yaml`).ino).toBe(ino);
  expect(readdirSync(place.dir)).toEqual(["a.yaml", "current.yaml", "sub", "target.txt"]);
  expect(await berth(["convert", "--check", "."], place)).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("a broken file is named with its line and left untouched", async () => {
  const broken = `${OLD}---\na: [\n`;
  const place = folder({ "bad.yaml": broken, "good.yaml": OLD, "latin.yaml": Buffer.from(OLD, "latin1") });
  expect(await berth(["convert", "."], place)).toMatchObject({ code: 1, stdout: "" });
  const { code, stderr } = await berth(["convert", "--write", ".", "missing.yaml"], place);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /bad.yaml:8: error: .*\nlatin.yaml:1: error: the text is not valid UTF-8.*\nberth: missing.yaml: no such file/,
  );
  expect([place.read("bad.yaml"), place.read("good.yaml")].map(String)).toEqual([broken, NEW]);
});

test.each([
  [["convert", "--write", "-"], "cannot replace standard input", 2],
  [["convert", "--write", "--check", "."], "cannot be used with", 2],
  [["convert", "."], "no .yaml, .yml or .json file is in .", 1],
  [["up", "--runtime-config", "api/all=true"], 'Only extensions/v1beta1 can be switched, not "api/all"', 2],
  [["up", "--runtime-config", "extensions/v1beta1=maybe"], "true or false", 2],
])("refuses %j", async (args, message, code) => {
  expect(await berth(args, folder({}))).toMatchObject({ code, stderr: expect.stringContaining(message) });
});
