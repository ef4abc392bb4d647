import { type AnyClaim, claimEntriesOf } from "../../api/pod-claims.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { keyBeside } from "../shared/indexes.ts";

export function byTemplateKey(pod: Pod): string[] | undefined {
  return (
    pod.spec.resourceClaims &&
    claimEntriesOf(pod.spec).flatMap(({ resourceClaimTemplateName: name }) => (name ? keyBeside(pod, name) : []))
  );
}

export function byConsumerUid({ status }: AnyClaim): string[] | undefined {
  return status?.reservedFor?.map(({ uid }) => uid);
}
