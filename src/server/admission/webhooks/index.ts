import type { Resource } from "../../../api/resource.ts";
import { mutatingWebhookConfigurations, validatingWebhookConfigurations } from "../../../api/resources.ts";
import type { MutatingWebhookConfiguration } from "../../../api/types/admissionregistration-v1.ts";
import type { Attempt, Extension } from "../../extension.ts";
import { WebhookClient } from "../../webhook-client.ts";
import { isStartUpWrite, type ReviewOptions } from "../review/exemptions.ts";
import { derivedFrom } from "../shared.ts";
import { Hook } from "./hook.ts";
import { mutateWith } from "./mutation.ts";

/** They are asked at the same time; of several refusals, the first in their order is the one given. */
async function validateWith(hooks: readonly Hook[], attempt: Attempt): Promise<void> {
  const verdicts = await Promise.allSettled(
    hooks.flatMap((hook) => {
      const kind = hook.match(attempt);
      return kind ? hook.ask(attempt, kind) : [];
    }),
  );
  for (const verdict of verdicts) if (verdict.status === "rejected") throw verdict.reason;
}

export function admissionWebhooks(options: ReviewOptions): Extension {
  return (context) => {
    const client = new WebhookClient(context);

    function phase(resource: Resource<MutatingWebhookConfiguration>, run: typeof validateWith) {
      const isMutating = resource === mutatingWebhookConfigurations;
      const configured = derivedFrom(context.state, resource, (configurations) =>
        configurations.flatMap(({ webhooks = [] }) =>
          webhooks.map((spec) => new Hook(spec, isMutating, context, client)),
        ),
      );
      return (attempt: Attempt): Promise<void> | undefined => {
        const hooks = configured();
        // No webhook sees admission's own configuration, so a broken one can always be removed.
        if (!hooks || attempt.request.kind.resource.group === resource.group) return undefined;
        return hooks.some((hook) => hook.match(attempt)) && !isStartUpWrite(attempt, options)
          ? run(hooks, attempt)
          : undefined;
      };
    }

    const mutate = phase(mutatingWebhookConfigurations, mutateWith);
    return { admission: [{ mutate, validate: phase(validatingWebhookConfigurations, validateWith) }] };
  };
}
