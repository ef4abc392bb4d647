export { serverSideApply } from "./apply.ts";
export { readEntries, sameButForTimes, type Writer } from "./entries.ts";
export { entriesAfterScaling, scaleEntries } from "./scale.ts";
export { trackUpdate } from "./update.ts";
