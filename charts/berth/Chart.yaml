# Generated from src/operator/install by `npm run generate:chart`.
apiVersion: v2
name: berth
description: A queue, gang scheduler and device allocator for batch and GPU work that speaks the Kubernetes API
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
