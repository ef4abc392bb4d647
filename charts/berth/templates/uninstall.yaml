{{/* Generated from src/operator/install by `npm run generate:chart`. */}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: berth-uninstall
  namespace: {{ toJson $.Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: berth-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      priorityClassName: {{ toJson $.Values.priorityClassName }}
      containers:
        - name: berth
          image: {{ toJson $.Values.image }}
          imagePullPolicy: {{ toJson $.Values.imagePullPolicy }}
          args:
            - uninstall
            - "--drain-only"
            {{- if $.Values.webhook.enabled }}
            - "--remove-webhook"
            {{- end }}
            - {{ toJson (print "--namespace=" $.Release.Namespace) }}
            - {{ toJson (print "--job-kinds=" (toJson $.Values.jobKinds)) }}
            - {{ toJson (print "--timeout=" $.Values.uninstallTimeout) }}
          resources: {{ toJson $.Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
      restartPolicy: Never
