{{/* Generated from src/operator/install by `npm run generate:chart`. */}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-operator
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: berth-operator
spec:
  replicas: {{ toJson $.Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-operator
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8081"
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
            - operator
            - {{ toJson (print "--namespace=" $.Release.Namespace) }}
            - {{ toJson (print "--job-kinds=" (toJson $.Values.jobKinds)) }}
            - "--health-probe-listen-addr=:8081"
            {{- if $.Values.webhook.enabled }}
            - "--webhook-listen-addr=:9443"
            {{- end }}
            {{- range $.Values.args }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 8081
            {{- if $.Values.webhook.enabled }}
            - name: webhook
              containerPort: 9443
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
            periodSeconds: 5
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          volumeMounts:
            {{- if $.Values.agentsSecret }}
            - name: agents
              mountPath: /home/node/kubernetes
              readOnly: true
            {{- end }}
          resources: {{ toJson $.Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth-operator
      volumes:
        {{- if $.Values.agentsSecret }}
        - name: agents
          secret:
            secretName: {{ toJson $.Values.agentsSecret }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-operator
  namespace: {{ toJson $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: berth-operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-operator
