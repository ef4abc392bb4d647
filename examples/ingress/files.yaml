# Two replicas of a web server behind one URL. It needs `berth up --ingress-address 127.0.0.1:8080`, and Python.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: files
spec:
  replicas: 2
  selector:
    matchLabels: { app: files }
  template:
    metadata:
      labels: { app: files }
    spec:
      runtimeClassName: host
      containers:
        - name: web
          image: host
          # It serves the pod's own folder, which starts empty.
          command: [python3, -m, http.server, --bind, 127.0.0.1, $(PORT)]
          ports:
            - { name: http, containerPort: 8000 }
---
apiVersion: v1
kind: Service
metadata:
  name: files
spec:
  selector: { app: files }
  ports:
    - { port: 80, targetPort: http }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: files
spec:
  rules:
    - host: files.localhost
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: files, port: { number: 80 } }
