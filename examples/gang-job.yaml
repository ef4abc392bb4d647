# Four pods of four GPUs, admitted together or not at all. Try it on `berth up --simulate 2xa100-8`.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels:
    berth.dev/queue: default
spec:
  suspend: true
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        berth.dev/run-for: 1s # only simulated nodes read this
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            limits:
              nvidia.com/gpu: 4
