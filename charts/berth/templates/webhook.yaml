{{/* Generated from src/operator/install by `npm run generate:chart`. */}}
{{- if $.Values.webhook.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: berth-webhook
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: berth-operator
spec:
  selector:
    app.kubernetes.io/name: berth-operator
  ports:
  - name: https
    port: 443
    targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: berth-webhook
webhooks:
  {{- if $.Values.webhook.url }}
  - name: jobs.berth.dev
    clientConfig:
      url: {{ toJson (print $.Values.webhook.url "/mutate") }}
    objectSelector:
      matchExpressions:
      - key: berth.dev/queue
        operator: Exists
    matchConditions:
    - name: is-new-or-changes-submitter
      expression: oldObject == null || object.metadata.?annotations[?'berth.dev/submitter'] != oldObject.metadata.?annotations[?'berth.dev/submitter'] || !oldObject.metadata.?labels[?'berth.dev/queue'].hasValue()
    rules:
      - apiGroups:
        - batch
        apiVersions:
        - v1
        resources:
        - jobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - jobset.x-k8s.io
        apiVersions:
        - v1alpha2
        resources:
        - jobsets
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - kubeflow.org
        apiVersions:
        - v1
        resources:
        - pytorchjobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - kubeflow.org
        apiVersions:
        - v2beta1
        resources:
        - mpijobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - ray.io
        apiVersions:
        - v1
        resources:
        - rayjobs
        operations:
        - CREATE
        - UPDATE
      {{- range $.Values.jobKinds }}
      - apiGroups:
          - {{ toJson .group }}
        apiVersions:
          - {{ toJson .version }}
        resources:
          - {{ toJson .plural }}
        operations:
        - CREATE
        - UPDATE
      {{- end }}
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
  {{- if (not $.Values.webhook.url) }}
  - name: jobs.berth.dev
    clientConfig:
      service:
        namespace: {{ toJson $.Release.Namespace }}
        name: berth-webhook
        path: /mutate
    objectSelector:
      matchExpressions:
      - key: berth.dev/queue
        operator: Exists
    matchConditions:
    - name: is-new-or-changes-submitter
      expression: oldObject == null || object.metadata.?annotations[?'berth.dev/submitter'] != oldObject.metadata.?annotations[?'berth.dev/submitter'] || !oldObject.metadata.?labels[?'berth.dev/queue'].hasValue()
    rules:
      - apiGroups:
        - batch
        apiVersions:
        - v1
        resources:
        - jobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - jobset.x-k8s.io
        apiVersions:
        - v1alpha2
        resources:
        - jobsets
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - kubeflow.org
        apiVersions:
        - v1
        resources:
        - pytorchjobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - kubeflow.org
        apiVersions:
        - v2beta1
        resources:
        - mpijobs
        operations:
        - CREATE
        - UPDATE
      - apiGroups:
        - ray.io
        apiVersions:
        - v1
        resources:
        - rayjobs
        operations:
        - CREATE
        - UPDATE
      {{- range $.Values.jobKinds }}
      - apiGroups:
          - {{ toJson .group }}
        apiVersions:
          - {{ toJson .version }}
        resources:
          - {{ toJson .plural }}
        operations:
        - CREATE
        - UPDATE
      {{- end }}
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
  {{- if $.Values.webhook.url }}
  - name: appwrappers.berth.dev
    clientConfig:
      url: {{ toJson (print $.Values.webhook.url "/mutate") }}
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
    matchConditions:
    - name: is-new-or-changes-submitter
      expression: oldObject == null || object.metadata.?annotations[?'berth.dev/submitter'] != oldObject.metadata.?annotations[?'berth.dev/submitter']
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
  {{- if (not $.Values.webhook.url) }}
  - name: appwrappers.berth.dev
    clientConfig:
      service:
        namespace: {{ toJson $.Release.Namespace }}
        name: berth-webhook
        path: /mutate
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
    matchConditions:
    - name: is-new-or-changes-submitter
      expression: oldObject == null || object.metadata.?annotations[?'berth.dev/submitter'] != oldObject.metadata.?annotations[?'berth.dev/submitter']
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth-webhook
webhooks:
  {{- if $.Values.webhook.url }}
  - name: authors.berth.dev
    clientConfig:
      url: {{ toJson (print $.Values.webhook.url "/validate") }}
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
    matchConditions:
    - name: changes-what-runs
      expression: oldObject == null || object.spec != oldObject.spec
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
  {{- if (not $.Values.webhook.url) }}
  - name: authors.berth.dev
    clientConfig:
      service:
        namespace: {{ toJson $.Release.Namespace }}
        name: berth-webhook
        path: /validate
    rules:
    - apiGroups:
      - workload.codeflare.dev
      apiVersions:
      - v1beta1
      resources:
      - appwrappers
      operations:
      - CREATE
      - UPDATE
    matchConditions:
    - name: changes-what-runs
      expression: oldObject == null || object.spec != oldObject.spec
    admissionReviewVersions:
    - v1
    sideEffects: None
    failurePolicy: Fail
  {{- end }}
{{- end }}
