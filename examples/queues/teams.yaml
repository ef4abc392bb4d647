# Two teams under one ceiling. Each can always get its guarantee, and borrows what the other leaves idle.
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: { name: research }
spec:
  limit: { nvidia.com/gpu: 64 }
  maxRunTime: 72h
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: { name: vision }
spec:
  parent: research
  guarantee: { nvidia.com/gpu: 32 }
  weight: 2
  minRunTime: 10m
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: { name: speech }
spec:
  parent: research
  guarantee: { nvidia.com/gpu: 16 }
  limit: { nvidia.com/gpu: 48 }
  budget: { gpuHours: 2000, period: 168h }
  defaultRunTime: 4h
