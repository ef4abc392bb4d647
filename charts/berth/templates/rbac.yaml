{{/* Generated from src/operator/install by `npm run generate:chart`. */}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-operator
  namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-operator
rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    - namespaces
    - persistentvolumes
    - persistentvolumeclaims
    - resourcequotas
    verbs:
    - list
    - watch
  - apiGroups:
    - storage.k8s.io
    resources:
    - storageclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - scheduling.k8s.io
    resources:
    - priorityclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - node.k8s.io
    resources:
    - runtimeclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    resourceNames:
    - kube-system
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - ""
    resources:
    - pods/binding
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - pods/status
    verbs:
    - patch
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - batch
    resources:
    - jobs/status
    verbs:
    - patch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers/status
    verbs:
    - patch
  - apiGroups:
    - berth.dev
    resources:
    - queues
    verbs:
    - list
    - watch
  - apiGroups:
    - berth.dev
    resources:
    - queues/status
    verbs:
    - update
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees
    verbs:
    - list
    - watch
  - apiGroups:
    - quota.codeflare.dev
    resources:
    - quotasubtrees/status
    verbs:
    - update
  - apiGroups:
    - berth.dev
    resources:
    - queuereports
    verbs:
    - list
    - watch
    - create
    - update
  - apiGroups:
    - workload.codeflare.dev
    resources:
    - appwrappers/finalizers
    verbs:
    - update
  - apiGroups:
    - ""
    resources:
    - pods/finalizers
    verbs:
    - update
  - apiGroups:
    - resource.k8s.io
    resources:
    - deviceclasses
    - resourceslices
    - devicetaintrules
    - resourceclasses
    - resourceclassparameters
    verbs:
    - list
    - watch
  - apiGroups:
    - resource.k8s.io
    resources:
    - resourceclaimtemplates
    - resourceclaimparameters
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  - apiGroups:
    - resource.k8s.io
    resources:
    - resourceclaims
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - update
  - apiGroups:
    - resource.k8s.io
    resources:
    - resourceclaims/status
    verbs:
    - update
  - apiGroups:
    - resource.k8s.io
    resources:
    - podschedulingcontexts
    verbs:
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - jobset.x-k8s.io
    resources:
    - jobsets
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
    - jobsets.jobset.x-k8s.io
  - apiGroups:
    - kubeflow.org
    resources:
    - pytorchjobs
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
    - pytorchjobs.kubeflow.org
  - apiGroups:
    - kubeflow.org
    resources:
    - mpijobs
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
    - mpijobs.kubeflow.org
  - apiGroups:
    - ray.io
    resources:
    - rayjobs
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
    - rayjobs.ray.io
  - apiGroups:
    - ray.io
    resources:
    - rayclusters
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
    - rayclusters.ray.io
  {{- range $.Values.jobKinds }}
  - apiGroups:
      - {{ toJson .group }}
    resources:
      - {{ toJson .plural }}
    verbs:
    - get
    - list
    - watch
    - create
    - delete
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
      - {{ toJson (print .plural "." .group) }}
  {{- range .through }}
  - apiGroups:
      - {{ toJson .group }}
    resources:
      - {{ toJson .plural }}
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - list
    - watch
    resourceNames:
      - {{ toJson (print .plural "." .group) }}
  {{- end }}
  {{- end }}
  {{- range $.Values.wrappable }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  {{- end }}
  {{- if $.Values.webhook.enabled }}
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    - validatingwebhookconfigurations
    verbs:
    - list
    - watch
    - patch
    resourceNames:
    - berth-webhook
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    verbs:
    - delete
    resourceNames:
    - berth-webhook
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-operator
subjects:
  - kind: ServiceAccount
    name: berth-operator
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-operator
  namespace: {{ toJson $.Release.Namespace }}
rules:
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - get
    resourceNames:
    - berth-admission-key
  {{- if $.Values.webhook.enabled }}
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - list
    - watch
    - update
    resourceNames:
    - berth-webhook
  {{- end }}
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - list
    - create
    - delete
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - update
    resourceNames:
    - berth-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-operator
  namespace: {{ toJson $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth-operator
subjects:
  - kind: ServiceAccount
    name: berth-operator
    namespace: {{ toJson $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups:
  - workload.codeflare.dev
  resources:
  - appwrappers
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
