import { ApiError, ignoreNotFound } from "../api/errors.ts";
import type { Stored } from "../api/object.ts";
import { apiVersionOf, type Resource } from "../api/resource.ts";
import { events } from "../api/resources.ts";
import { formatTime } from "../api/time.ts";
import type { Event, ObjectReference } from "../api/types/core-v1.ts";
import type { Runtime } from "./runtime.ts";

type EventType = "Normal" | "Warning";

interface Rate {
  readonly burst: number;
  readonly perSecond: number;
}

/** For one reason on one object: how often its events are written. */
const TOPIC_RATE: Rate = { burst: 25, perSecond: 1 / 300 };
/** For each type of one recorder, so that routine events never crowd out warnings. */
const RECORDER_RATE: Rate = { burst: 200, perSecond: 20 };
const DISTINCT_MESSAGES = 10;
const REMEMBERED_TOPICS = 4096;
const LONGEST_MESSAGE = 1024;
const LONGEST_NAME_PREFIX = 230;
const COMBINED = "(combined from similar events): ";

class TokenBucket {
  private readonly rate: Rate;
  private tokens: number;
  private filledAtMs = 0;

  constructor(rate: Rate) {
    this.rate = rate;
    this.tokens = rate.burst;
  }

  take(nowMs: number): boolean {
    const earned = (Math.max(nowMs - this.filledAtMs, 0) / 1000) * this.rate.perSecond;
    this.tokens = Math.min(this.rate.burst, this.tokens + earned);
    this.filledAtMs = nowMs;
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }
}

/** One reason on one object. */
interface Topic {
  readonly involvedObject: ObjectReference;
  readonly type: EventType;
  readonly reason: string;
  readonly budget: TokenBucket;
  readonly seriesByMessage: Map<string, Series>;
}

/** The occurrences that one Event object stands for. */
interface Series {
  readonly firstMs: number;
  lastMs: number;
  count: number;
  message: string;
  /** Of the Event, once it is stored. */
  name?: string;
  isWriting: boolean;
}

/**
 * Records Events without making the caller wait. A repeat raises the count of the first Event, and many different
 * messages for one reason share one. Events are best effort: beyond the rates above they are not written.
 */
export class EventRecorder {
  private readonly runtime: Runtime;
  private readonly component: string;
  private readonly budgets = { Normal: new TokenBucket(RECORDER_RATE), Warning: new TokenBucket(RECORDER_RATE) };
  /** The previous generation is dropped whole when the current one fills, which bounds memory. */
  private topics = new Map<string, Topic>();
  private olderTopics = new Map<string, Topic>();

  /** `component` is shown as the source, such as `job-controller`. */
  constructor(runtime: Runtime, component: string) {
    this.runtime = runtime;
    this.component = component;
  }

  normal(resource: Resource, object: Stored, reason: string, message: string): void {
    this.record(this.topicOf(resource, object, "Normal", reason), message);
  }

  warning(resource: Resource, object: Stored, reason: string, message: string): void {
    this.record(this.topicOf(resource, object, "Warning", reason), message);
  }

  private topicOf(resource: Resource, { metadata }: Stored, type: EventType, reason: string): Topic {
    const { namespace, name, uid, resourceVersion } = metadata;
    const id = `${uid}/${type}/${reason}`;
    const topic = this.topics.get(id) ??
      this.olderTopics.get(id) ?? {
        involvedObject: {
          apiVersion: apiVersionOf(resource),
          kind: resource.kind,
          namespace,
          name,
          uid,
          resourceVersion,
        },
        type,
        reason,
        budget: new TokenBucket(TOPIC_RATE),
        seriesByMessage: new Map(),
      };
    if (this.topics.size >= REMEMBERED_TOPICS) [this.olderTopics, this.topics] = [this.topics, new Map()];
    this.topics.set(id, topic);
    return topic;
  }

  private record(topic: Topic, message: string): void {
    const nowMs = this.runtime.clock.nowMs();
    const { seriesByMessage } = topic;
    const isCombined = !seriesByMessage.has(message) && seriesByMessage.size >= DISTINCT_MESSAGES;
    const id = isCombined ? COMBINED : message;
    const series = seriesByMessage.get(id) ?? { firstMs: nowMs, lastMs: nowMs, count: 0, message, isWriting: false };
    seriesByMessage.set(id, series);
    series.count++;
    series.lastMs = nowMs;
    series.message = (isCombined ? COMBINED + message : message).slice(0, LONGEST_MESSAGE);
    if (!series.isWriting) void this.flush(topic, series);
  }

  private async flush(topic: Topic, series: Series): Promise<void> {
    const { activity, clock, signal, reportError } = this.runtime;
    const mayWrite = (): boolean =>
      !signal.aborted && topic.budget.take(clock.nowMs()) && this.budgets[topic.type].take(clock.nowMs());
    series.isWriting = true;
    activity.begin();
    try {
      for (let written = 0; written < series.count && mayWrite();) {
        written = series.count;
        await this.write(topic, series);
      }
    } catch (error) {
      // A namespace that is going or gone takes no events, and neither does a full quota.
      const isRefused = error instanceof ApiError && (error.code === 403 || error.code === 404);
      if (!isRefused && !signal.aborted) reportError(`recording the event ${topic.reason}`, error);
    }
    series.isWriting = false;
    activity.end();
  }

  private async write({ involvedObject, type, reason }: Topic, series: Series): Promise<void> {
    const { cluster } = this.runtime;
    const namespace = involvedObject.namespace ?? "default";
    const latest = { count: series.count, message: series.message, lastTimestamp: formatTime(series.lastMs) };
    if (series.name !== undefined) {
      // An Event that has expired is made again.
      const patch = cluster.patch(events, { namespace, name: series.name }, { type: "merge", body: latest });
      if (await patch.catch(ignoreNotFound)) return;
    }
    const event: Event = {
      metadata: { namespace, name: eventName(involvedObject.name ?? "", series.firstMs) },
      involvedObject,
      type,
      reason,
      source: { component: this.component },
      reportingComponent: this.component,
      firstTimestamp: formatTime(series.firstMs),
      ...latest,
    };
    series.name = (await cluster.create(events, event)).metadata.name;
  }
}

let sequence = Math.floor(Math.random() * 0x800000);

/** Names sort in the order of recording, which is how kubectl lists the events of one second. */
function eventName(objectName: string, atMs: number): string {
  sequence = (sequence + 1) % 0x1000000;
  return `${objectName.slice(0, LONGEST_NAME_PREFIX)}.${atMs.toString(16)}${sequence.toString(16).padStart(6, "0")}`;
}
