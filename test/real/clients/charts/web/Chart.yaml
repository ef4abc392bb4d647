apiVersion: v2
name: web
version: 0.1.0
kubeVersion: ">=1.30.0-0"
