/** What MCAD's flags choose. */
export interface QueueSettings {
  /** Work may evict work of lower priority, and QuotaSubtrees reclaim their loans. */
  readonly preemption: boolean;
  /** An AppWrapper gains its `priorityslope` each second. As in MCAD, this turns preemption for capacity off. */
  readonly dynamicPriority: boolean;
  /** QuotaSubtrees apply. Queues always do. */
  readonly quotaEnabled: boolean;
  /** How long nothing may pass a head of the queue that does not fit. */
  readonly headOfLineHoldingMs: number;
}

export const DEFAULT_QUEUE_SETTINGS: QueueSettings = {
  preemption: false,
  dynamicPriority: false,
  quotaEnabled: false,
  headOfLineHoldingMs: 0,
};
