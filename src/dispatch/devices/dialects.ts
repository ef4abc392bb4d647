import { randomUUID } from "node:crypto";
import type { KubeObject } from "../../api/object.ts";
import { CLAIM_FINALIZERS } from "../../api/pod-claims.ts";
import * as api from "../../api/resources.ts";
import { formatTime } from "../../api/time.ts";
import type { ResourceClaim } from "../../api/types/resource-v1.ts";
import type { ResourceClaim as OldClaim } from "../../api/types/resource-v1alpha2.ts";
import type { Informer } from "../../client/informer.ts";
import type { Runtime } from "../../client/runtime.ts";
import type { SliceModel } from "../../model/devices/device.ts";
import * as v1 from "../../model/devices/v1-claims.ts";
import { allocationResultOf, bindingDelayOf } from "../../model/devices/v1-results.ts";
import { sliceReader, taintRuleOf } from "../../model/devices/v1-slices.ts";
import * as old from "../../model/devices/v1alpha2.ts";
import type { Dialect } from "./dialect.ts";

const namespaceOf = ({ metadata }: KubeObject): string | undefined => metadata.namespace;

function follow<S extends KubeObject>(
  slices: Informer<S>,
  read: (slice: S) => SliceModel,
  onSlice: (name: string, slice: SliceModel | undefined) => void,
): void {
  slices.subscribe((slice, gone) => onSlice((slice ?? gone)?.metadata.name ?? "", slice && read(slice)));
}

/** Taint rules are served, if at all, in a version that changes with each release. */
function today({ informers, clock }: Runtime, ruleVersion: string | undefined): Dialect<ResourceClaim> {
  const classes = informers.of(api.deviceClasses);
  const slices = informers.of(api.resourceSlices);
  const rules = ruleVersion ? informers.of({ ...api.deviceTaintRules, version: ruleVersion }) : undefined;
  return {
    claims: api.resourceClaims,
    templateResource: api.resourceClaimTemplates,
    templates: informers.of(api.resourceClaimTemplates),
    slices,
    definitions: rules ? [classes, rules] : [classes],
    finalizer: CLAIM_FINALIZERS.v1,
    mostConsumers: 256,
    negotiates: false,
    followSlices: (selectors, onSlice) => follow(slices, sliceReader(selectors), onSlice),
    backings: () => v1.backingsOf(classes.values()),
    taintRules: () => [...(rules?.values() ?? [])].map((rule) => taintRuleOf(rule, classes)),
    meaningOf: (_, spec) => v1.meaningOf(spec, classes),
    allocationOf: v1.allocationOf,
    barOf: () => undefined,
    bindingDelayOf,
    allocated(claim, given, node) {
      const sources = { classes, now: formatTime(clock.nowMs()), newShareId: randomUUID };
      return { ...claim, status: { allocation: allocationResultOf(claim.spec, given, node, sources) } };
    },
    deallocated: (claim) => ({ ...claim, status: {} }),
  };
}

function v1alpha2({ informers }: Runtime): Dialect<OldClaim> {
  const classes = informers.of(api.resourceClasses);
  const slices = informers.of(api.resourceSlicesV1alpha2);
  const [ofClaims, ofClasses] = [informers.of(api.resourceClaimParameters), informers.of(api.resourceClassParameters)];
  const catalogs: old.OldCatalogs = {
    classes,
    claimParameters: (namespace) => ofClaims.index(namespaceOf).get(namespace).values(),
    classParameters: (namespace) => (namespace ? ofClasses.index(namespaceOf).get(namespace) : ofClasses).values(),
  };
  return {
    claims: api.resourceClaimsV1alpha2,
    templateResource: api.resourceClaimTemplatesV1alpha2,
    templates: informers.of(api.resourceClaimTemplatesV1alpha2),
    slices,
    definitions: [classes, ofClaims, ofClasses],
    finalizer: CLAIM_FINALIZERS.v1alpha2,
    mostConsumers: 32,
    negotiates: true,
    followSlices: (selectors, onSlice) => follow(slices, old.sliceReader(selectors), onSlice),
    backings: () => old.backingsOf(catalogs),
    taintRules: () => [],
    meaningOf: (namespace, spec) => old.meaningOf(namespace, spec, catalogs),
    allocationOf: old.allocationOf,
    barOf({ status }) {
      if (status?.deallocationRequested) return "is being deallocated";
      return status?.reservedFor?.length && !status.allocation?.shareable ? "is in use and not shareable" : undefined;
    },
    bindingDelayOf: () => undefined,
    allocated(claim, given, node) {
      const status = old.allocatedStatusOf(claim, given, node, catalogs);
      return status && { ...claim, status };
    },
    deallocated(claim) {
      const isOurs = claim.metadata.finalizers?.includes(CLAIM_FINALIZERS.v1alpha2);
      return {
        ...claim,
        status: isOurs ? {} : { ...claim.status, reservedFor: undefined, deallocationRequested: true },
      };
    },
  };
}

/** Undefined if the cluster serves neither generation. */
export async function discoverDialect(runtime: Runtime): Promise<Dialect | undefined> {
  const { group } = api.resourceClaims;
  const served = (await runtime.cluster.discover(group)).filter((resource) => resource.group === group);
  const has = (version: string): boolean =>
    served.some((resource) => resource.plural === api.resourceClaims.plural && resource.version === version);
  if (has("v1")) return today(runtime, served.find(({ plural }) => plural === api.deviceTaintRules.plural)?.version);
  return has("v1alpha2") ? v1alpha2(runtime) : undefined;
}
