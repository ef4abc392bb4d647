import { appWrappers } from "../../api/berth/app-wrapper.ts";
import { unknownFieldsFault } from "../../api/berth/unknown-fields.ts";
import { badRequest } from "../../api/errors.ts";
import { definePlugin, type Extension } from "../extension.ts";

const refuseUnknownFields = definePlugin({
  resources: [appWrappers],
  // Before the schema is applied, which could only say of `Items` that it has too many.
  assign({ object, old }) {
    const fault = object && unknownFieldsFault(object);
    if (fault && fault !== (old && unknownFieldsFault(old)))
      throw badRequest(`AppWrapper "${object.metadata.name}": ${fault}`);
  },
});

/** What the policy of `berth install` does on Kubernetes. */
export const wrapperFields: Extension = () => ({ admission: [refuseUnknownFields] });
