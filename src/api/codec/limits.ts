/** The deepest that lists and objects may nest in an object. Every recursive walk must survive it. */
export const MAX_NESTING = 1000;

/** `managedFields` mirrors an object a few levels further down. */
export const MAX_MANAGED_FIELDS_NESTING = MAX_NESTING + 16;

/** Text may in turn wrap an object in a list, a watch event or a review. */
export const MAX_TEXT_NESTING = MAX_MANAGED_FIELDS_NESTING + 16;

export const TOO_DEEP = `lists and objects may not nest more than ${MAX_NESTING} deep`;

/** As in Kubernetes, no more unknown or duplicate fields than this are reported for one body. */
export const MAX_REPORTED_FIELDS = 100;
