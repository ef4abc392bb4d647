export { serverSideApply } from "./apply.ts";
export { sameButForTimes, type Writer } from "./entries.ts";
export { entriesAfterScaling, scaleEntries } from "./scale.ts";
export { trackUpdate } from "./update.ts";
