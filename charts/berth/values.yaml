# Generated from src/operator/install by `npm run generate:chart`.

# Built from the Dockerfile, and pushed to a registry of your own.
image: berth:0.1.0

# As in a container.
imagePullPolicy: IfNotPresent

# As in a pod.
imagePullSecrets: []

# One leads, and the others stand by. All serve the webhook.
replicas: 2

# More flags for berth operator, such as --preemption.
args: []

# Of the operator's container.
resources:
  requests:
    cpu: 250m
    memory: 256Mi

# As in a pod.
nodeSelector: {}

# As in a pod.
tolerations: []

# Keeps the operator from being preempted by the work that it starts.
priorityClassName: system-cluster-critical

# Give a url, such as https://192.0.2.1:9443, if the operator runs outside the cluster.
webhook:
  enabled: true
  url: ""

# More kinds to queue by label, as rows of paths.
jobKinds: []

# What AppWrappers may hold besides pods, claims and the kinds of jobs.
wrappable:
- apiGroups:
  - ""
  resources:
  - services
  - configmaps
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets

# A Secret with the kubeconfigs that --agentconfigs names.
agentsSecret: ""

# How long helm uninstall waits for running work before it refuses.
uninstallTimeout: 4m
