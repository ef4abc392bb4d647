/** The names that users write in manifests, and those that Berth writes back. */

export const SCHEDULER_NAME = "berth";
export const DEFAULT_SCHEDULER_NAME = "default-scheduler";
export const DEFAULT_QUEUE = "default";

/** Puts a Job in a queue. On a pod or an AppWrapper it only chooses the queue. */
export const QUEUE_LABEL = "berth.dev/queue";

/** Pods of one namespace that share these two are bound together or not at all. */
export const GANG_ANNOTATION = "berth.dev/gang";
export const GANG_SIZE_ANNOTATION = "berth.dev/gang-size";

/** How long a Job, a pod or an AppWrapper expects to run, such as `90m`. It is not stopped then. */
export const ESTIMATE_ANNOTATION = "berth.dev/estimate";

/** With the value "true", work that waits is not admitted. */
export const HOLD_ANNOTATION = "berth.dev/hold";
/** On a Job: the PriorityClass that it is queued by. Its template's cannot be changed. */
export const PRIORITY_CLASS_ANNOTATION = "berth.dev/priority-class";

/** On a QueueReport: its GPU-hours at times in the last day, and the rows of `--job-kinds` as JSON. */
export const USE_HISTORY_ANNOTATION = "berth.dev/use-history";
export const JOB_KINDS_ANNOTATION = "berth.dev/job-kinds";

/** The signed record of an admission, on a Job or on the first pod of a gang. */
export const ADMISSION_ANNOTATION = "berth.dev/admission";
/** Why a Job waits. */
export const REASON_ANNOTATION = "berth.dev/reason";
/** How often a Job has been sent back to the queue, and when last. */
export const REQUEUES_ANNOTATION = "berth.dev/requeues";
export const REQUEUED_AT_ANNOTATION = "berth.dev/requeued-at";

/** Set with the binding: the devices that a pod's extended resources stand for, as `driver/pool/name` with commas between. */
export const DEVICES_ANNOTATION = "berth.dev/devices";
/** On a v1alpha2 ResourceClass: what `extendedResourceName` is to a DeviceClass. */
export const EXTENDED_RESOURCE_ANNOTATION = "berth.dev/extended-resource-name";

/** The label and the taint of a node that runs pods as processes of its machine. */
export const HOST_KEY = "berth.dev/host";
export const HOST_RUNTIME_CLASS = "host";

/** The label of such a node that runs containers too. Its value names the engine, or says that one is being asked. */
export const ENGINE_LABEL = "berth.dev/container-engine";
export const ENGINE_UNCHECKED = "checking";
/** On such a node: whose work it runs, and under which accounts, as JSON. */
export const ACCOUNTS_ANNOTATION = "berth.dev/accounts";

/** On a Job: the Jobs of its namespace that must complete first, with commas between. Each is struck off as it does. */
export const AFTER_ANNOTATION = "berth.dev/after";
/** Why those never will. */
export const AFTER_FAULT_ANNOTATION = "berth.dev/after-fault";
/** On the Jobs and pods that one `berth submit --array` makes: the array's name. */
export const ARRAY_LABEL = "berth.dev/array";

/** On the pods of an indexed Job: each waits to start until it has been told where the members meet. */
export const RENDEZVOUS_LABEL = "berth.dev/rendezvous";
/** The first member's node offers a free port as the message of this condition. */
export const RENDEZVOUS_CONDITION = "berth.dev/PortOffered";
export const MASTER_ADDRESS_ANNOTATION = "berth.dev/master-address";
export const MASTER_PORT_ANNOTATION = "berth.dev/master-port";

/** The ClusterRole whose holders may run processes on the host. */
export const HOST_USER_ROLE = "berth:host-user";

/** The ClusterRole that reads Queues and their reports. They are cluster-scoped, so no role in a namespace can. */
export const QUEUE_VIEWER_ROLE = "berth:queue-viewer";

/** The ClusterRole that shows its holders what they can ask for: machines, GPUs and priorities. */
export const MACHINE_VIEWER_ROLE = "berth:machine-viewer";

/** Stamped by the server on work that is queued, wrapped or run on the host. The groups are a JSON list. */
export const SUBMITTER_ANNOTATION = "berth.dev/submitter";
export const SUBMITTER_GROUPS_ANNOTATION = "berth.dev/submitter-groups";

export const SIMULATED_ANNOTATION = "berth.dev/simulated";
export const RUN_FOR_ANNOTATION = "berth.dev/run-for";
/** How a simulated pod ends once it has run for that long. */
export const EXIT_CODE_ANNOTATION = "berth.dev/exit-code";
/** What a simulated pod reports to the metrics APIs, such as `cpu=250m,memory=1Gi`. */
export const USAGE_ANNOTATION = "berth.dev/usage";

/** MCAD's labels on wrapped objects and their pods. */
export const WRAPPER_LABEL = "appwrapper.mcad.ibm.com";
export const WRAPPED_NAME_LABEL = "resourceName";

/** On a wrapped object whose resource is not the usual plural of its kind: that resource, for the author policy. */
export const RESOURCE_ANNOTATION = "berth.dev/resource";
/** On a wrapper older than the author policy. Setting it has the policy check the rights of whoever sets it. */
export const VOUCHED_ANNOTATION = "berth.dev/vouched";

/** Starts the name of the Secret in which `berth submit` passes on its caller's environment. */
export const ENVIRONMENT_SECRET_PREFIX = "berth-env-";
/** Gives a host process its umask, in octal. */
export const UMASK_VARIABLE = "BERTH_UMASK";

/** On a Job, an AppWrapper or pods: a node label of which all the gang's nodes must have one value. */
export const REQUIRE_TOPOLOGY_ANNOTATION = "berth.dev/require-topology";
/** The same as a wish: labels with commas between, the narrowest first. */
export const PREFER_TOPOLOGY_ANNOTATION = "berth.dev/prefer-topology";

/** On a ResourceClaim that has devices for no pod, so that kube-scheduler goes on taking them for used. */
export const PLACEHOLDER_LABEL = "berth.dev/placeholder";
