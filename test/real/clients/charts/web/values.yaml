replicas: 2
image: web:1
autoscaled: true
