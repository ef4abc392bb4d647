import { HOST_RUNTIME_CLASS } from "../../../api/berth/names.ts";
import { sleep } from "../../../api/clock.ts";
import { isMirrorPod } from "../../../api/kinds/core/pod/annotations.ts";
import type { Draft } from "../../../api/object.ts";
import { pods, serviceAccounts } from "../../../api/resources.ts";
import type { Pod, PodSpec, ServiceAccount } from "../../../api/types/core-v1.ts";
import { definePlugin, type Attempt, type Extension } from "../../extension.ts";
import { newObject, refusal } from "../shared.ts";
import { mirrorPodFault, unlistedSecret } from "./secret-references.ts";
import { mountToken } from "./token-volume.ts";

const DEFAULT_ACCOUNT = "default";
/** How long a pod waits for a controller to give its new namespace the default account. */
const PATIENCE_MS = 1500;
const NO_TOKEN_ON_HOST = "spec.automountServiceAccountToken: a host process has no volumes, so it gets no token";

function equip(spec: Draft<PodSpec>, account: ServiceAccount): void {
  const wantsToken = spec.automountServiceAccountToken ?? account.automountServiceAccountToken ?? true;
  if (wantsToken && spec.runtimeClassName !== HOST_RUNTIME_CLASS) mountToken(spec);
  if (account.imagePullSecrets && !spec.imagePullSecrets?.length) spec.imagePullSecrets = [...account.imagePullSecrets];
}

/** Every pod runs as an account that exists, and gets its token and pull secrets. */
export const serviceAccountAdmission: Extension = ({ state, clock, signal }) => {
  /** By namespace. Aborting one wakes its pod. */
  const waits = new Map<string, Set<AbortController>>();
  const wake = (waiting: Set<AbortController> | undefined): void => waiting?.forEach((wait) => wait.abort());
  state.observe(serviceAccounts, (account) => {
    if (account?.metadata.name === DEFAULT_ACCOUNT) wake(waits.get(account.metadata.namespace ?? ""));
  });
  signal.addEventListener("abort", () => waits.forEach(wake));

  async function defaultAccountArrives(namespace: string): Promise<void> {
    const wait = new AbortController();
    const waiting = waits.get(namespace) ?? new Set();
    waits.set(namespace, waiting.add(wait));
    await sleep(clock, PATIENCE_MS, wait.signal);
    waiting.delete(wait);
    if (waiting.size === 0) waits.delete(namespace);
  }

  function accountOf(attempt: Attempt<Pod>, { serviceAccountName: name = "" }: PodSpec): ServiceAccount {
    const { namespace } = attempt.request;
    const account = state.get(serviceAccounts, { namespace, name });
    if (account) return account;
    throw refusal(attempt, `error looking up service account ${namespace}/${name}: serviceaccount "${name}" not found`);
  }

  function mutate(attempt: Attempt<Pod>): Promise<void> | undefined {
    const pod = newObject(attempt);
    if (pod && isMirrorPod(pod)) validate(attempt);
    if (!pod || isMirrorPod(pod)) return undefined;
    const { spec } = pod;
    const { namespace } = attempt.request;
    const name = (spec.serviceAccount = spec.serviceAccountName ||= DEFAULT_ACCOUNT);
    const account = state.get(serviceAccounts, { namespace, name });
    if (!account && name === DEFAULT_ACCOUNT)
      return defaultAccountArrives(namespace).then(() => equip(spec, accountOf(attempt, spec)));
    equip(spec, account ?? accountOf(attempt, spec));
    return undefined;
  }

  function validate(attempt: Attempt<Pod>): void {
    const { request } = attempt;
    const pod = request.subresource === "ephemeralcontainers" ? attempt.object : newObject(attempt);
    if (!pod) return;
    const { spec } = pod;
    const checked = attempt.old ? { containers: [], ephemeralContainers: spec.ephemeralContainers } : spec;
    const fault = isMirrorPod(pod) ? mirrorPodFault(spec) : unlistedSecret(checked, accountOf(attempt, spec));
    if (fault) throw refusal(attempt, fault);
    if (spec.automountServiceAccountToken && spec.runtimeClassName === HOST_RUNTIME_CLASS)
      request.warnings.push(NO_TOKEN_ON_HOST);
  }

  return { admission: [definePlugin<Pod>({ resources: [pods], mutate, validate })] };
};
