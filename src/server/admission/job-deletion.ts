import { jobs } from "../../api/resources.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import type { Attempt, Extension } from "../extension.ts";

const WARNING =
  "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning";

function validate({ operation, options, request: { warnings } }: Attempt): void {
  const { propagationPolicy, orphanDependents }: DeleteOptions = options ?? {};
  if (operation === "DELETE" && (propagationPolicy ?? orphanDependents) === undefined && !warnings.includes(WARNING))
    warnings.push(WARNING);
}

/** Tells a client that names no propagation policy that the Job's pods will go on running. */
export const jobDeletionWarning: Extension = () => ({ admission: [{ resources: [jobs], validate }] });
