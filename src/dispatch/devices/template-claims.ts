/** The claims that a workload's pods will have, read before either exists. */
import type { JsonObject } from "../../api/json.ts";
import { keyOf } from "../../api/object.ts";
import { claimEntriesOf } from "../../api/pod-claims.ts";
import type { PodSpec } from "../../api/types/core-v1.ts";
import { type ClaimUse, NO_REQUESTS } from "../../model/devices/claim.ts";
import { companion } from "../../model/devices/listed-claims.ts";
import type { ClaimMeaning, ClaimsReading, NodeRule } from "../../model/devices/reading.ts";
import { type ClaimBook, DEFINITIONS, topicOf } from "./claim-book.ts";

type Companions = readonly JsonObject[];

function ofShared(book: ClaimBook, namespace: string, name: string, companions: Companions): ClaimMeaning | string {
  const coming = companion(companions, book.dialect.claims, name);
  if (coming !== undefined) return book.dialect.meaningOf(namespace, coming.spec);
  book.watchForTemplates(topicOf("claim", namespace, name));
  const tracker = book.claimNamed(namespace, name);
  const isLeaving = tracker?.claim.metadata.deletionTimestamp !== undefined;
  return isLeaving ? `ResourceClaim "${name}" is being deleted` : book.meaningOfClaim(tracker, name);
}

function ofOwn(book: ClaimBook, namespace: string, name: string, companions: Companions): ClaimMeaning | string {
  const coming = companion(companions, book.dialect.templateResource, name);
  if (coming !== undefined) return book.dialect.meaningOf(namespace, coming.spec.spec);
  book.watchForTemplates(topicOf("template", namespace, name));
  return book.meaningOfTemplate(namespace, name);
}

export function readTemplateClaims(
  book: ClaimBook,
  namespace: string,
  spec: PodSpec,
  companions: Companions,
): ClaimsReading {
  const uses: ClaimUse[] = [];
  const rules: NodeRule[] = [];
  let obstacle: string | undefined;
  book.watchForTemplates(DEFINITIONS);
  for (const { name, resourceClaimName: shared, resourceClaimTemplateName: template = "" } of claimEntriesOf(spec)) {
    const id = shared && keyOf({ namespace, name: shared });
    if (id && uses.some((use) => use.id === id)) continue;
    const meaning = shared
      ? ofShared(book, namespace, shared, companions)
      : ofOwn(book, namespace, template, companions);
    if (typeof meaning === "string") obstacle ??= `claim "${name}": ${meaning}`;
    else if (meaning.rule) rules.push(meaning.rule);
    uses.push({ name, id, claim: typeof meaning === "string" ? NO_REQUESTS : meaning.claim });
  }
  return { uses, rules, obstacle };
}
