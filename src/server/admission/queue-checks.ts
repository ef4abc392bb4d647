import { queueFaultsOf } from "../../api/berth/queue-faults.ts";
import { queues } from "../../api/berth/queue.ts";
import { invalid } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { definePlugin, type Extension } from "../extension.ts";

const refuseFaults = definePlugin({
  resources: [queues],
  assign({ object, old }) {
    if (object === undefined || (old && jsonEqual(object.spec, old.spec))) return;
    const faults = queueFaultsOf(object);
    if (faults.length > 0) throw invalid(queues, object.metadata.name ?? "", faults);
  },
});

export const queueChecks: Extension = () => ({ admission: [refuseFaults] });
