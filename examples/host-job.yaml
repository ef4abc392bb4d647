# Two processes on this machine, started together. Needs `berth up`.
apiVersion: batch/v1
kind: Job
metadata:
  name: greet
  labels:
    berth.dev/queue: default
spec:
  suspend: true
  parallelism: 2
  completions: 2
  completionMode: Indexed
  template:
    spec:
      runtimeClassName: host
      restartPolicy: Never
      containers:
        - name: main
          image: host # required by Kubernetes, and ignored
          command: [echo, "hello from member $(JOB_COMPLETION_INDEX)"]
