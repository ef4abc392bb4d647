# A gang of four, each with two MIG partitions of one GPU. For `berth up --simulate 2xa100pcie-8-mig`.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-partitions
spec:
  spec:
    devices:
      requests:
        - name: partitions
          exactly:
            deviceClassName: mig.nvidia.com
            count: 2
            selectors:
              - cel:
                  expression: device.attributes["gpu.nvidia.com"].profile == "3g.20gb"
      constraints:
        - matchAttribute: gpu.nvidia.com/parentUUID
---
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  labels:
    berth.dev/queue: default
spec:
  suspend: true
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        berth.dev/run-for: 2m
    spec:
      schedulerName: berth
      restartPolicy: Never
      resourceClaims:
        - name: gpu
          resourceClaimTemplateName: two-partitions
      containers:
        - name: main
          image: evaluate
          resources:
            claims:
              - name: gpu
