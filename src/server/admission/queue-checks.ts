import { queueFaultsOf } from "../../api/berth/queue-faults.ts";
import { queues } from "../../api/berth/queue.ts";
import { refuseFaults } from "../../api/errors.ts";
import { jsonEqual } from "../../api/json.ts";
import { definePlugin, type Extension } from "../extension.ts";

const refuseUnsoundQueues = definePlugin({
  resources: [queues],
  assign({ object, old }) {
    if (object === undefined || (old && jsonEqual(object.spec, old.spec))) return;
    refuseFaults(queues, object.metadata.name ?? "", queueFaultsOf(object));
  },
});

export const queueChecks: Extension = () => ({ admission: [refuseUnsoundQueues] });
