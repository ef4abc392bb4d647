import { builtIn } from "../../../facts/index.ts";
import { defineKind } from "../../../kind.ts";
import { podSchedulingContexts } from "../../../resources.ts";
import type * as old from "../../../types/resource-v1alpha2.ts";
import { dnsSubdomain } from "../../../validation/names.ts";
import { all, each, fields, unique, uniqueBy } from "../../../validation/rules.ts";
import { statusOnlyFacet, validateSpec } from "../../common.ts";
import { ageColumn, nameColumn } from "../../core/columns.ts";
import { V1ALPHA2_LIMITS } from "../limits.ts";
import { listOf } from "./rules.ts";

const nodeNames = listOf(V1ALPHA2_LIMITS.podSchedulingNodeListMaxSize, dnsSubdomain, unique);

const withStatus = fields<old.PodSchedulingContext>({
  status: fields({
    resourceClaims: all(
      each(fields<old.ResourceClaimSchedulingStatus>({ unsuitableNodes: nodeNames })),
      uniqueBy("name"),
    ),
  }),
});

export const schedulingContextKind = defineKind<old.PodSchedulingContext>({
  ...builtIn(podSchedulingContexts),
  validate: validateSpec(fields<old.PodSchedulingContextSpec>({ potentialNodes: nodeNames })),
  facets: {
    status: statusOnlyFacet((context, _, at) => withStatus(context, at)),
  },
  returnsDeletedObject: true,
  columns: [nameColumn, { name: "SelectedNode", value: ({ spec }) => spec.selectedNode ?? "" }, ageColumn],
});
