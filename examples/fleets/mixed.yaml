# For `berth up --simulate examples/fleets/mixed.yaml`.
nodes:
  - count: 4
    model: a100
    gpus: 8
    labels:
      topology.kubernetes.io/zone: east
  - name: small
    count: 2
    model: l4
    gpus: 1
    resources:
      cpu: 8
      memory: 32Gi
