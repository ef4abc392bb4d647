import { controllers } from "../../../src/controllers/index.ts";
import { testCluster } from "../../support/cluster.ts";
import { World } from "./world.ts";

/** Berth in virtual time, with the stock controllers only: the test is the scheduler and the kubelet. */
export async function berthWorld({ namespace = "story", afterPass = async (_world: World) => {}, ...options } = {}) {
  const plane = await testCluster({ controllers: Object.keys(controllers).join(), ...options });
  const pass = async (ms) => {
    await plane.settle();
    await plane.advance(ms);
    await afterPass(world);
  };
  const world = new World({ cluster: plane.cluster, nowMs: () => plane.clock.nowMs(), pass }, namespace);
  return { plane, world };
}
