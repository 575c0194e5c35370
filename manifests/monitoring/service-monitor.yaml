apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: respread
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
  endpoints:
    - port: metrics
      interval: 30s
