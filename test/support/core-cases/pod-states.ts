/** Statuses of one pod, and the Ready, Status and Restarts that kubectl shows for each. */
const done = { terminated: { exitCode: 0, reason: "Completed" } };
const running = { running: {} };
const waiting = (reason) => ({ waiting: { reason } });
const of = (name, state, more = {}) => ({
  name,
  image: "i",
  imageID: "",
  ready: state === running,
  restartCount: 0,
  state,
  ...more,
});
const initialized = [of("fetch", done), of("proxy", running, { started: true, restartCount: 1 })];
const after = (a, b, more = {}) => ({
  phase: "Running",
  initContainerStatuses: initialized,
  containerStatuses: [of("a", a), of("b", b)],
  ...more,
});
const container = (name) => ({ name, image: "i" });

export const podStates = {
  spec: {
    automountServiceAccountToken: false,
    initContainers: [container("fetch"), { ...container("proxy"), restartPolicy: "Always" }],
    containers: [container("a"), container("b")],
  },
  rows: [
    { shown: "0/3 Pending 0", status: { phase: "Pending" } },
    { shown: "0/3 Evicted 0", status: { phase: "Failed", reason: "Evicted" } },
    {
      shown: "0/3 SchedulingGated 0",
      status: { conditions: [{ type: "PodScheduled", status: "False", reason: "SchedulingGated" }] },
    },
    { shown: "0/3 Init:0/2 2", status: { initContainerStatuses: [of("fetch", running, { restartCount: 2 })] } },
    {
      shown: "0/3 Init:1/2 0",
      status: { initContainerStatuses: [of("fetch", done), of("proxy", waiting("PodInitializing"))] },
    },
    { shown: "0/3 Init:ErrImagePull 0", status: { initContainerStatuses: [of("fetch", waiting("ErrImagePull"))] } },
    {
      shown: "0/3 Init:Signal:9 0",
      status: { initContainerStatuses: [of("fetch", { terminated: { exitCode: 137, signal: 9 } })] },
    },
    { shown: "3/3 Running 1", status: after(running, running) },
    { shown: "2/3 CrashLoopBackOff 1", status: after(running, waiting("CrashLoopBackOff")) },
    { shown: "2/3 NotReady 1", status: after(done, running) },
    { shown: "2/3 Running 1", status: after(done, running, { conditions: [{ type: "Ready", status: "True" }] }) },
    { shown: "1/3 Completed 1", status: after(done, done, { phase: "Succeeded" }) },
    { shown: "1/3 ExitCode:3 1", status: after({ terminated: { exitCode: 3 } }, done) },
  ],
};
