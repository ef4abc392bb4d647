/** Makes a pod's volumes as folders of the machine. They are written once, before its first container starts. */
import { chmod, mkdir, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { declaredContainers } from "../../api/containers.ts";
import { hasCode } from "../../api/errors.ts";
import { TOKEN_VOLUME_PREFIX } from "../../api/kinds/core/pod/token-volume.ts";
import type {
  Container,
  HostPathVolumeSource,
  PodSpec,
  Volume,
  VolumeMount,
  VolumeProjection,
} from "../../api/types/core-v1.ts";
import type { Account } from "./accounts.ts";
import { bytesOf, downwardValue, type Sources } from "./environment.ts";
import { runTool } from "./shell.ts";

interface VolumeFile {
  readonly path: string;
  readonly content: Uint8Array | string;
  readonly mode: number | undefined;
}

const HOST_PATH_TESTS = new Map([
  ["Directory", "isDirectory"],
  ["File", "isFile"],
  ["Socket", "isSocket"],
  ["CharDevice", "isCharacterDevice"],
  ["BlockDevice", "isBlockDevice"],
] as const);

/** Without the token that the server adds to every pod, which no user asked for and which is not provided. */
export function mountsOf({ volumeMounts = [] }: Container): VolumeMount[] {
  return volumeMounts.filter(({ name }) => !name.startsWith(TOKEN_VOLUME_PREFIX));
}

/** Each mount, with its volume. */
export function volumesOf({ volumes = [] }: PodSpec, container: Container): { mount: VolumeMount; volume: Volume }[] {
  return mountsOf(container).flatMap((mount) =>
    volumes.filter(({ name }) => name === mount.name).map((volume) => ({ mount, volume })),
  );
}

async function filesOf(sources: Sources, { configMap, secret, downwardAPI }: VolumeProjection): Promise<VolumeFile[]> {
  const reference = configMap ?? secret;
  if (reference === undefined)
    return (downwardAPI?.items ?? []).map((item) => ({
      path: item.path,
      mode: item.mode,
      content: downwardValue(sources, item) ?? "",
    }));
  const kind = secret ? "Secret" : "ConfigMap";
  const data = await bytesOf(sources, kind, reference);
  const items = reference.items?.length
    ? reference.items
    : [...data.keys()].map((key) => ({ key, path: key, mode: undefined }));
  return items.flatMap(({ key, path, mode }) => {
    const content = data.get(key);
    if (content === undefined && !reference.optional)
      throw new Error(`couldn't find key ${key} in ${kind} ${reference.name}`);
    return content === undefined ? [] : [{ path, mode, content }];
  });
}

/** Whatever the umask. */
async function makeFolder(path: string, mode: number): Promise<void> {
  await mkdir(path, { recursive: true });
  await chmod(path, mode);
}

async function writeVolume(sources: Sources, volume: Volume, folder: string): Promise<void> {
  const { configMap, secret, downwardAPI, projected, emptyDir } = volume;
  await makeFolder(folder, emptyDir ? 0o777 : 0o755);
  if (emptyDir) return;
  const { defaultMode = 0o644 } = configMap ?? secret ?? downwardAPI ?? projected ?? {};
  const parts = projected?.sources ?? [
    { configMap, downwardAPI, secret: secret && { ...secret, name: secret.secretName } },
  ];
  // The files' group cannot be set without root, and the pod's folder keeps everyone else out.
  const forGroup = sources.pod.spec.securityContext?.fsGroup === undefined ? 0 : 0o444;
  for (const part of parts) {
    for (const { path, content, mode = defaultMode } of await filesOf(sources, part)) {
      const file = join(folder, path);
      for (let parent = dirname(file); parent.length > folder.length; parent = dirname(parent))
        await makeFolder(parent, 0o755);
      await writeFile(file, content);
      await chmod(file, mode | forGroup);
    }
  }
}

/** Done as the submitter's account, which must be able to get there by itself. */
async function checkHostPath({ path, type = "" }: HostPathVolumeSource, account: Account | undefined): Promise<void> {
  const run = async (...argv: string[]): Promise<unknown> =>
    runTool(account ? ["setpriv", `--reuid=${account.uid}`, `--regid=${account.gid}`, "--init-groups", ...argv] : argv);
  if (type === "DirectoryOrCreate") await run("mkdir", "-p", "--", path);
  if (type === "FileOrCreate") await run("sh", "-c", '[ -e "$1" ] || : >"$1"', "sh", path);
  if (account) await run("stat", "-L", "--", path);
  const found = await stat(path).catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? new Error(`hostPath ${path} does not exist`) : error;
  });
  const test = [...HOST_PATH_TESTS].find(([name]) => name === type.replace("OrCreate", ""));
  if (test && !found[test[1]]()) throw new Error(`hostPath type check failed: ${path} is not a ${test[0]}`);
}

export function mountedVolumes(spec: PodSpec): Volume[] {
  const names = new Set(
    declaredContainers(spec)
      .flatMap(mountsOf)
      .map(({ name }) => name),
  );
  return (spec.volumes ?? []).filter(({ name }) => names.has(name));
}

export async function checkHostPaths(sources: Sources, account: Account | undefined): Promise<void> {
  for (const { hostPath } of mountedVolumes(sources.pod.spec)) if (hostPath) await checkHostPath(hostPath, account);
}

/** Throws if a ConfigMap or Secret is not there yet. */
export async function writeVolumes(sources: Sources, folderOf: (volume: Volume) => string): Promise<void> {
  for (const volume of mountedVolumes(sources.pod.spec))
    if (!volume.hostPath) await writeVolume(sources, volume, folderOf(volume));
}
