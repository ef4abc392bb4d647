import { setMaxListeners } from "node:events";
import { expect, onTestFinished } from "vitest";
import { appWrappers, berthCrds } from "../../src/api/berth/index.ts";
import { isAlreadyExists } from "../../src/api/errors.ts";
import { customResourceDefinitions, jobs, nodes, pods } from "../../src/api/resources.ts";
import { Informers } from "../../src/client/informer.ts";
import { startDispatcher } from "../../src/dispatch/index.ts";
import { testCluster } from "../support/cluster.ts";
import { GPU, namespace, node, range } from "./manifests.ts";

const CONTROLLERS =
  "job,deployment,replicaset,garbagecollector,podgc,serviceaccount,ttl-after-finished,simulated-nodes";
const WRITES = ["create", "update", "patch", "delete", "call"];

/**
 * A cluster of simulated 8-GPU nodes, with a dispatcher that has informers of its own, as an operator does.
 * Its link to the cluster can be made to lag, fail and die. Throughout, no node may hold more GPUs than it has.
 */
export async function stage(
  nodeCount,
  { controllers = CONTROLLERS, isStarted = true, kubeVersion, authors, settings, isEmbedded = false } = {},
) {
  const c = await testCluster({ kubeVersion, controllers });
  const { cluster } = c;
  const installCrds = () =>
    Promise.all(
      berthCrds.map((crd) =>
        cluster.create(customResourceDefinitions, crd).catch((error) => expect(isAlreadyExists(error)).toBe(true)),
      ),
    );
  await installCrds();
  let stopping = new AbortController();
  const heldEvents = new Map();
  const overfull = new Set();

  const s = {
    ...c,
    installCrds,
    /** The dispatcher's, such as `call pods a-0`. */
    writes: [],
    /** Those of queues and their reports. */
    bookWrites: [],
    faults: [],
    overfull,
    /** Stands between the dispatcher and each of its writes. */
    intercept: (_write, send) => send(),
    start() {
      stopping = new AbortController();
      const { signal } = stopping;
      setMaxListeners(0, signal);
      const link = Object.assign(Object.create(cluster), { canAddFinalizer: isEmbedded });
      for (const verb of WRITES) {
        link[verb] = async (resource, target, ...rest) => {
          signal.throwIfAborted();
          const write = `${verb} ${resource.plural} ${target.name ?? target.metadata.name}`;
          const send = () => cluster[verb](resource, target, ...rest);
          const isBookkeeping = resource.group === "berth.dev";
          (isBookkeeping ? s.bookWrites : s.writes).push(write);
          return isBookkeeping ? send() : s.intercept(write, send);
        };
      }
      link.watch = (resource, options, onEvent) =>
        cluster.watch(
          resource,
          options,
          (event) => heldEvents.get(resource)?.push(() => onEvent(event)) ?? onEvent(event),
        );
      const reportError = (doing, error) => void s.faults.push(`${doing}: ${error.stack}`);
      const host = { cluster: link, clock: c.clock, activity: c.runtime.activity, signal, reportError };
      void startDispatcher(
        { ...host, informers: new Informers(host) },
        { schedulerNames: ["berth"], authors, settings },
      );
      return c.settle();
    },
    kill: () => stopping.abort(),
    /** Keeps a resource's events from the dispatcher until the returned function is called. */
    lag(resource) {
      const held = [];
      heldEvents.set(resource, held);
      return () => {
        heldEvents.delete(resource);
        for (const deliver of held) deliver();
        return c.settle();
      };
    },
    async create(resource, ...objects) {
      for (const object of objects) await cluster.create(resource, object);
      await c.settle();
    },
    async patch(resource, name, body, options) {
      await cluster.patch(resource, s.named(resource, name), { type: "merge", body }, options);
      await c.settle();
    },
    async delete(resource, name) {
      await cluster.delete(resource, s.named(resource, name), { propagationPolicy: "Background" });
      await c.settle();
    },
    named: (resource, name) => (resource.namespaced ? { namespace, name } : { name }),
    get: (resource, name) => cluster.get(resource, s.named(resource, name)),
    names: async (resource) => (await cluster.list(resource, { namespace })).items.map(({ metadata }) => metadata.name),
    /** The nodes of the unfinished, bound pods whose names start so. */
    async nodesOf(prefix) {
      const { items } = await cluster.list(pods);
      const own = items.filter((pod) => pod.metadata.name.startsWith(prefix) && holdsRoom(pod));
      return own.map(({ spec }) => spec.nodeName).sort((a, b) => a.localeCompare(b));
    },
    async podReason(name) {
      const condition = (await s.get(pods, name)).status.conditions?.find(({ type }) => type === "PodScheduled");
      return condition?.status === "False" ? `${condition.reason}: ${condition.message}` : undefined;
    },
    jobReason: async (name) => (await s.get(jobs, name)).metadata.annotations?.["berth.dev/reason"],
    isSuspended: async (name) => (await s.get(jobs, name)).spec.suspend,
    status: async (name) => (await s.get(appWrappers, name)).status,
  };

  const mirror = c.runtime.informers.of(pods);
  mirror.subscribe((pod) => {
    const neighbours = [...mirror.values()].filter(
      (other) => holdsRoom(other) && other.spec.nodeName === pod?.spec.nodeName,
    );
    const gpus = neighbours.reduce((sum, { spec }) => sum + Number(spec.containers[0].resources.limits?.[GPU] ?? 0), 0);
    if (gpus > 8) overfull.add(pod.spec.nodeName);
  });
  onTestFinished(() => {
    s.kill();
    expect([...overfull]).toEqual([]);
    expect(s.faults.filter((fault) => !fault.includes("injected"))).toEqual([]);
  });
  await s.create(nodes, ...range(nodeCount).map((i) => node(`n${i}`)));
  if (isStarted) await s.start();
  s.writes.length = 0;
  return s;
}

const holdsRoom = ({ spec, status }) => spec.nodeName !== undefined && !["Succeeded", "Failed"].includes(status.phase);
