import { countingDriver } from "../../examples/library/counting-driver.ts";
import { systemClock } from "../../src/api/clock.ts";
import { Activity } from "../../src/client/activity.ts";
import {
  Client,
  isConflict,
  isNotFound,
  podSchedulingContexts,
  resourceClaimsV1alpha2,
} from "../../src/public/client.ts";
import { answerSchedulingContext, tendClaim } from "../../src/public/driver.ts";

/** The driver kit's example, driven by hand. Each `step` acts once on what is stored, and returns how many writes it made. */
export function classicDriver(cluster, driverName, room) {
  let writes = 0;
  const counting = {
    get: (...args) => cluster.get(...args),
    list: (...args) => cluster.list(...args),
    update: (...args) => (writes++, cluster.update(...args)),
  };
  const link: any = {
    clock: systemClock,
    activity: new Activity(),
    signal: new AbortController().signal,
    clusterWith: () => counting,
  };
  const client = new Client(link, {}, () => {});
  const driver = countingDriver(client, driverName, room);
  const unlessOvertaken = (error) => {
    if (!isConflict(error) && !isNotFound(error)) throw error;
  };
  return {
    async step({ only = (_name) => true } = {}) {
      writes = 0;
      for (const claim of (await client.list(resourceClaimsV1alpha2)).items)
        await tendClaim(client, driver, claim).catch(unlessOvertaken);
      for (const context of (await client.list(podSchedulingContexts)).items)
        if (only(context.metadata.name)) await answerSchedulingContext(client, driver, context).catch(unlessOvertaken);
      return writes;
    },
  };
}
