# Bare pods as a gang: neither is bound until both exist and both fit.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pair-0
      annotations: &gang
        berth.dev/gang: pair
        berth.dev/gang-size: "2"
        berth.dev/run-for: 1s
    spec: &spec
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/train:1
          resources:
            limits:
              nvidia.com/gpu: 8
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pair-1
      annotations: *gang
    spec: *spec
