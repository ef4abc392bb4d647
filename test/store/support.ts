import { createHash, generateKeyPairSync } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { scratch } from "../../harness/process.ts";
import { stringifyJson } from "../../src/api/codec/json.ts";
import { createAuthority, issueCertificate } from "../../src/server/access/certificates.ts";
import { openDataFolder } from "../../src/store/data-folder.ts";

export function scratchFolder() {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  return dir;
}

export const fixtureFile = (name) => gunzipSync(readFileSync(new URL(`format-1/${name}.gz`, import.meta.url)));

/** A data folder as Berth 0.1.0 left it. */
export async function format1Folder() {
  const folder = scratchFolder();
  const authority = await createAuthority("berth-ca");
  const pair = ({ cert, key }) => ({ cert, key });
  const credentials = {
    authority: pair(authority),
    server: pair(await issueCertificate(authority, { commonName: "berth", hosts: ["127.0.0.1", "::1", "localhost"] })),
    admin: pair(await issueCertificate(authority, { commonName: "berth-admin", organizations: ["system:masters"] })),
    tokenKey: generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }),
  };
  mkdirSync(join(folder, "store"));
  writeFileSync(join(folder, "store/objects.mdb"), fixtureFile("objects.mdb"));
  writeFileSync(join(folder, "format-version"), "1\n");
  writeFileSync(join(folder, "kube-version"), "1.34\n");
  writeFileSync(join(folder, "credentials.json"), JSON.stringify(credentials, undefined, 2));
  return folder;
}

/** What a server would start with. */
export async function contentsOf(folder) {
  const journal = await openDataFolder(folder);
  const objects = [...journal.savedObjects()].map(
    ({ table, slot, object }) => `${table} ${slot} ${stringifyJson(object)}`,
  );
  await journal.close();
  return { version: journal.savedVersion, objects };
}

/** Each file's hash, by its path in the folder. */
export function hashesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  const hashOf = (path) =>
    createHash("sha256")
      .update(readFileSync(join(folder, path)))
      .digest("hex");
  return Object.fromEntries(paths.map((path) => [path, hashOf(path)]));
}
