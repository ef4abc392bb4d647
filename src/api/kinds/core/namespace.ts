import { builtIn } from "../../facts/index.ts";
import { defineKind, type Facet, statusFacet } from "../../kind.ts";
import type { Draft } from "../../object.ts";
import { namespaces } from "../../resources.ts";
import type { Namespace } from "../../types/core-v1.ts";
import { standardOrQualifiedFinalizer } from "../../validation/metadata.ts";
import { dnsLabel, qualifiedName } from "../../validation/names.ts";
import { all, each, eachInPlace } from "../../validation/rules.ts";
import { NAMESPACE_NAME_LABEL } from "../../well-known.ts";
import { ageColumn, nameColumn } from "./columns.ts";

const finalizer = all(qualifiedName, standardOrQualifiedFinalizer);

function labelWithName({ metadata }: Draft<Namespace>): void {
  if (metadata.name && metadata.labels?.[NAMESPACE_NAME_LABEL] !== metadata.name)
    metadata.labels = { ...metadata.labels, [NAMESPACE_NAME_LABEL]: metadata.name };
}

const finalizeFacet: Facet<Namespace> = {
  merge: ({ metadata, spec }, old) => ({ ...old, metadata, spec }) as Draft<Namespace>,
  validate: ({ spec }, _, at) => each(finalizer)(spec?.finalizers ?? [], at.child("spec").child("finalizers")),
};

export const namespaceKind = defineKind<Namespace>({
  ...builtIn(namespaces),
  nameFaults: dnsLabel.faults,
  defaults(namespace) {
    labelWithName(namespace);
    (namespace.status ??= {}).phase ||= "Active";
  },
  prepareCreate(namespace) {
    labelWithName(namespace);
    namespace.status = { phase: "Active" };
    const finalizers = namespace.spec?.finalizers ?? [];
    if (!finalizers.includes("kubernetes")) namespace.spec = { finalizers: [...finalizers, "kubernetes"] };
  },
  prepareUpdate(namespace, old) {
    namespace.spec = old.spec as Draft<Namespace>["spec"];
  },
  validate: ({ spec }, at) => eachInPlace(finalizer)(spec?.finalizers ?? [], at.child("spec").child("finalizers")),
  prepareDelete: (namespace) => ({
    ...namespace,
    metadata: { ...namespace.metadata, deletionGracePeriodSeconds: undefined },
    status: { ...namespace.status, phase: "Terminating" },
  }),
  holdsDeletion: ({ spec }) => Boolean(spec?.finalizers?.length),
  returnsDeletedObject: true,
  facets: {
    status: statusFacet<Namespace>(({ metadata, status }, _, at) => {
      const [phase, state] = metadata.deletionTimestamp ? ["Terminating", "not empty"] : ["Active", "empty"];
      if (status?.phase !== phase)
        at.child("status")
          .child("Phase")
          .invalid(status?.phase, `may only be '${phase}' if \`deletionTimestamp\` is ${state}`);
    }),
    finalize: finalizeFacet,
  },
  selectableFields: { "status.phase": ({ status }) => status?.phase ?? "" },
  columns: [nameColumn, { name: "Status", value: ({ status }) => status?.phase ?? "" }, ageColumn],
});
