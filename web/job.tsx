import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../src/api/errors.ts";
import type { JobView, Order } from "../src/ui/contract.ts";
import { Log } from "./log.tsx";
import {
  Card,
  counted,
  Empty,
  figure,
  jobHref,
  type Palette,
  QueueName,
  since,
  StateBadge,
  Table,
  timing,
} from "./parts.tsx";
import { ask, useLive } from "./server.ts";
import { Shell } from "./shell.tsx";

function Heading({ line, classes }: JobView): VNode {
  const [fault, setFault] = useState("");
  const [isConfirming, setConfirming] = useState(false);
  const give = (order: Order): void => {
    setConfirming(false);
    ask("order", { id: line.id, ...order }, { method: "POST" }).then(
      () => setFault(""),
      (error: unknown) => setFault(messageOf(error)),
    );
  };
  const hasEnded = line.state === "Completed" || line.state === "Failed";
  const removal = hasEnded ? "Remove" : "Cancel job";
  return (
    <>
      <div class="heading">
        <div>
          <p class="soft">
            <a href="#/queue">Queue</a> / {line.kind} in {line.namespace}
          </p>
          <h1>
            {line.name} <StateBadge line={line} />
          </h1>
        </div>
        <div class="actions">
          {classes.length > 0 && (
            <form
              onSubmit={(event) => {
                event.preventDefault();
                const className = new FormData(event.currentTarget).get("class");
                if (typeof className === "string") give({ verb: "priority", className });
              }}
            >
              <select name="class" aria-label="Priority class" required>
                <option value="">Choose a class…</option>
                {classes.map(({ name, value }) => (
                  <option key={name} value={name}>
                    {name} ({value})
                  </option>
                ))}
              </select>
              <button>Set priority</button>
            </form>
          )}
          {line.state === "Waiting" && (
            <button onClick={() => give({ verb: line.isHeld ? "release" : "hold" })}>
              {line.isHeld ? "Release" : "Hold"}
            </button>
          )}
          <button class={isConfirming ? "" : "bad"} onClick={() => setConfirming(!isConfirming)}>
            {isConfirming ? "Keep it" : removal}
          </button>
          {isConfirming && (
            <button class="danger" onClick={() => give({ verb: "cancel" })}>
              Delete it, with its logs
            </button>
          )}
        </div>
      </div>
      {fault && (
        <p class="notice bad" role="alert">
          {fault}
        </p>
      )}
    </>
  );
}

function Job({ job, palette }: { readonly job: JobView; readonly palette: Palette }): VNode {
  const { line, user, requeues, behind, pods, podCount, events } = job;
  const facts = Object.entries({
    Queue: <QueueName name={line.queue} palette={palette} />,
    Position: line.position,
    When: timing(line) || undefined,
    GPUs: figure(line.gpus),
    Pods: figure(line.pods),
    Priority: line.priority,
    Requeues: requeues,
    Submitted: `${since(line.createdMs)} ago`,
    By: user,
  }).filter(([, value]) => value !== undefined);
  const placed = pods.filter(({ node }) => node);
  return (
    <>
      <Heading {...job} />
      <dl class="figures facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {line.reason && (
        <Card title={line.state === "Waiting" ? "Why it waits" : "Reason"}>
          {line.reason.split("; ").map((clause, i) => (
            <p key={i} class="reason">
              {clause}
            </p>
          ))}
          {line.isReserved && (
            <p class="soft">
              <i class="swatch reserved" />
              It holds the reservation: room is being gathered for it.
            </p>
          )}
          {behind.map(({ id, name, queue, gpus }) => (
            <p key={id} class="soft">
              Behind <a href={jobHref(id)}>{name}</a> (queue {queue}, {counted(gpus, "GPU")})
            </p>
          ))}
        </Card>
      )}
      {placed.length > 0 && <Log namespace={line.namespace} pods={placed} />}
      {pods.length > 0 && (
        <Card
          title="Pods"
          aside={
            podCount > pods.length && (
              <span class="soft">
                the first {pods.length} of {figure(podCount)}
              </span>
            )
          }
        >
          <Table head={["Name", "Phase", "Node", "Restarts", "Devices"]}>
            {pods.map(({ name, phase, node, restarts, devices }) => (
              <tr key={name}>
                <td>{name}</td>
                <td>
                  <span class={`badge ${phase}`}>{phase}</span>
                </td>
                <td>{node}</td>
                <td>{restarts}</td>
                <td class="wide soft">{devices.join(", ")}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
      <Card title="Events">
        {events.length === 0 ? (
          <p class="soft">None.</p>
        ) : (
          <Table head={["Age", "Reason", "Object", "Message"]}>
            {events.map(({ atMs, isWarning, about, reason, message }, i) => (
              <tr key={i}>
                <td class="soft">{since(atMs)}</td>
                <td class={isWarning ? "bad" : undefined}>{reason}</td>
                <td>{about}</td>
                <td class="wide">{message}</td>
              </tr>
            ))}
          </Table>
        )}
      </Card>
    </>
  );
}

export function JobPage({ id }: { readonly id: string }): VNode {
  const live = useLive<JobView | null>("job", { id });
  return (
    <Shell live={live} title={live.frame?.view?.line.name}>
      {(job, palette) =>
        job ? (
          <Job job={job} palette={palette} />
        ) : (
          <Empty title="This job has gone">
            <a href="#/queue">Back to the queue</a>
          </Empty>
        )
      }
    </Shell>
  );
}
