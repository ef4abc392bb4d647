/** What the command line and the dashboard read of a cluster, whether they list it once or watch it. */
import { appWrappers } from "../api/berth/app-wrapper.ts";
import { type QueueReport, queueReports } from "../api/berth/queue-report.ts";
import type { KubeObject } from "../api/object.ts";
import type { AnyClaim } from "../api/pod-claims.ts";
import type { Resource } from "../api/resource.ts";
import * as api from "../api/resources.ts";
import type { AnySlice } from "../model/devices/boards.ts";
import type { AnyTemplate } from "../model/devices/listed-claims.ts";
import { resourcesOf } from "../model/job-kinds/table.ts";
import type { FleetListing } from "../model/node-rows.ts";
import type { QueueListing } from "../model/queue-reader.ts";
import { jobKindsIn } from "./queue/report-notes.ts";

/** Gives nothing for a resource that is not served. What it gives may be read many times, and may be live. */
export type Source = <T extends KubeObject>(resource: Resource<T>) => Promise<Iterable<T>>;

export interface Listing extends Required<QueueListing> {
  readonly reports: Iterable<QueueReport>;
}

async function awaitEach<T extends object>(parts: { [K in keyof T]: Promise<T[K]> }): Promise<T> {
  const entries = Object.entries<Promise<unknown>>(parts).map(async ([name, part]) => [name, await part]);
  return Object.fromEntries(await Promise.all(entries)) as T;
}

async function joined<T>(...lists: Promise<Iterable<T>>[]): Promise<Iterable<T>> {
  const parts = await Promise.all(lists);
  return { [Symbol.iterator]: () => parts.flatMap((part) => [...part]).values() };
}

async function customJobsFrom(source: Source): Promise<Pick<Listing, "reports" | "jobKinds" | "customObjects">> {
  const reports = await source(queueReports);
  const jobKinds = jobKindsIn(reports);
  return { reports, jobKinds, customObjects: await joined(...resourcesOf(jobKinds).map((each) => source(each))) };
}

export async function queueListingFrom(source: Source): Promise<Listing> {
  const [custom, stock] = await Promise.all([
    customJobsFrom(source),
    awaitEach({
      wrappers: source(appWrappers),
      jobs: source(api.jobs),
      pods: source(api.pods),
      priorityClasses: source(api.priorityClasses),
      runtimeClasses: source(api.runtimeClasses),
      resourceQuotas: source(api.resourceQuotas),
      claims: joined<AnyClaim>(source(api.resourceClaims), source(api.resourceClaimsV1alpha2)),
      claimTemplates: joined<AnyTemplate>(
        source(api.resourceClaimTemplates),
        source(api.resourceClaimTemplatesV1alpha2),
      ),
      claimParameters: source(api.resourceClaimParameters),
    }),
  ]);
  return { ...custom, ...stock };
}

export function machinesFrom(source: Source): Promise<Pick<FleetListing, "nodes" | "slices">> {
  return awaitEach({
    nodes: source(api.nodes),
    slices: joined<AnySlice>(source(api.resourceSlices), source(api.resourceSlicesV1alpha2)),
  });
}
