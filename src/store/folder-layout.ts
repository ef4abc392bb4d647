/** The files of a data folder, by their paths within it. docs/data.md says what each holds. */
export const FORMAT_FILE = "format-version";
export const PROFILE_FILE = "kube-version";
export const CREDENTIALS_FILE = "credentials.json";
export const NODE_NAME_FILE = "node/node.json";
export const DATABASE_FILE = "store/objects.mdb";
export const OWNER_FILE = "store/owner.mdb";
export const OWNER_PID_FILE = "store/owner.pid";

/** What a backup holds besides the objects. */
export const COPIED_FILES = [PROFILE_FILE, CREDENTIALS_FILE, NODE_NAME_FILE];
export const STATE_FILES = [FORMAT_FILE, ...COPIED_FILES, DATABASE_FILE];

export const FORMAT_VERSION = 1;

/** Where lmdb keeps a database's locks and readers. */
export const lockPathOf = (databasePath: string): string => `${databasePath}-lock`;
